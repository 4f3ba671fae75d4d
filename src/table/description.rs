//! Describes a table as a lazy query: a scan, the filters that its rows must pass, and the columns that are computed
//! from it.
//!
//! Columns have ids: the scan's fields come first, and each definition gets the next id. A name may be dropped and
//! given again, but an id has one meaning. A *place* is a position among the columns that a table shows. A member of a
//! column's records gets an id when it is first named, and that id serves as its place too.

use super::batch::Batch;
use super::buckets::{Buckets, MOST_BUCKETS};
use super::expr::Expr;
use super::interval::Interval;
use super::operation::Function;
use super::source::{FIRST_MEMBER, Source};
use crate::columnar::{ColumnType, Field, MOST_MEMBERS, Outline, Scan, check_key_names, no_such_column, splits};
use crate::error::{Error, Result};
use crate::names;
use crate::remedy::Remedy;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

#[cfg(any(feature = "plugin", feature = "internals"))]
use crate::columnar::{Chunk, Column};

/// A table of named columns, each of one type. A table never changes, and clones are cheap.
///
/// Filtering a table, or adding a column, only notes what is to be done. The work is done at each use, on all cores and
/// only for the columns that are used. Any error of a row or a type is raised then too. A large file is read again at
/// each use.
#[derive(Clone)]
pub struct Table {
    pub(super) source: Arc<Source>,
    pub(super) filters: Vec<Arc<Filter>>,
    pub(super) definitions: Vec<Arc<Definition>>,
    /// The columns that the table shows, each with its id.
    pub(super) columns: Vec<(Field, usize)>,
    pub(super) bucketing: Option<Arc<Bucketing>>,
}

/// A rule that grouping by certain keys means grouping by buckets of the last key.
pub struct Bucketing {
    /// The ids of the keys.
    keys: Vec<usize>,
    /// The id of the floored column, which stands in for the last key.
    floored: usize,
    buckets: Buckets,
}

/// An expression whose names have been looked up.
pub struct Resolved {
    pub expr: Expr,
    /// The id of each of the expression's columns, in order of name.
    pub inputs: Vec<usize>,
    /// If the expression has arrays, the row of those arrays at which each part of the scan starts.
    pub part_starts: Option<Arc<[usize]>>,
    /// The types that only a pass over the cells can tell, such as the scale of a cast to decimals.
    inferred: Mutex<HashMap<Subject, Arc<OnceLock<ColumnType>>>>,
}

/// The thing that a type is inferred for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    /// The node of the expression at this address.
    Node(usize),
    /// The column with this id, once the expression has been evaluated.
    Column(usize),
}

pub struct Filter {
    pub condition: Resolved,
    /// The number of rows that the filter leaves, once they have been counted.
    pub rows: OnceLock<usize>,
}

/// A computed column.
pub struct Definition {
    pub name: String,
    pub value: Resolved,
    /// The number of filters that come before the definition.
    pub stage: usize,
    pub applies: Applies,
}

/// Says which columns an operation on a whole table applies to. Each column gets a definition of its own, and is its
/// only input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Applies {
    Always,
    /// The operation applies to columns of numbers, and any other column is an error.
    ToNumbers,
    /// The operation is a fill, and applies to the columns of the same sort as the filler. The other columns stay as
    /// they are.
    ToItsSort,
    /// The operation is a cast, and the columns that hold no numbers stay as they are.
    #[cfg_attr(not(feature = "plugin"), expect(dead_code, reason = "only the plugin makes it"))]
    WhereNumbers,
}

impl Applies {
    pub fn may_leave_as_it_is(self) -> bool {
        matches!(self, Self::ToItsSort | Self::WhereNumbers)
    }
}

impl Resolved {
    pub fn new(expr: Expr, inputs: Vec<usize>, part_starts: Option<Arc<[usize]>>) -> Self {
        Self { expr, inputs, part_starts, inferred: Mutex::default() }
    }

    /// Returns a copy that has the types which have been inferred so far, and keeps any later ones to itself.
    fn detached(&self) -> Self {
        let inferred = self.inferred.lock().unwrap_or_else(PoisonError::into_inner);
        let inferred = HashMap::from_iter(inferred.iter().map(|(&subject, own)| (subject, Arc::new((**own).clone()))));
        Self {
            inferred: inferred.into(),
            ..Self::new(self.expr.clone(), self.inputs.clone(), self.part_starts.clone())
        }
    }

    /// Returns the shared cell in which a pass puts the type of `subject`.
    pub fn inferred(&self, subject: Subject) -> Arc<OnceLock<ColumnType>> {
        self.inferred.lock().unwrap_or_else(PoisonError::into_inner).entry(subject).or_default().clone()
    }
}

/// Returns the error for a dotted path that leads nowhere within the records of a column. The message is about the last
/// level that the path reaches.
fn no_such_member(above: &str, outline: &Outline, dotted: &str) -> Error {
    if let Some((member, rest)) = splits(dotted).find_map(|(name, rest)| Some((outline.get(name)?, rest))) {
        return no_such_member(&format!("{above}.{}", member.name), &member.outline, rest);
    }
    let names = Vec::from_iter(outline.members().iter().map(|member| member.name.as_str()));
    Error::Value(if outline.is_map {
        message!("the records of `{above}` have more than {MOST_MEMBERS} different fields, so none can be named")
    } else if names.is_empty() {
        message!("there is no column `{above}.{dotted}`, and `{above}` holds no records with fields")
    } else {
        names::absent("field", dotted, &format!("`{above}`"), &names).into()
    })
}

impl From<Batch> for Table {
    fn from(batch: Batch) -> Self {
        Self::of(Source::of_memory(batch))
    }
}

impl Table {
    fn of(source: Source) -> Self {
        let columns = source.scan.fields().iter().cloned().zip(0..).collect();
        Self { source: source.into(), filters: Vec::new(), definitions: Vec::new(), columns, bucketing: None }
    }

    pub(crate) fn of_files(scan: Arc<dyn Scan>) -> Self {
        Self::of(Source::of_files(scan))
    }

    /// Builds a table of columns that have come from the shell.
    #[cfg(any(feature = "plugin", feature = "internals"))]
    pub(crate) fn piped(rows: usize, named: Vec<(String, Chunk)>) -> Self {
        Batch::new(rows, named.into_iter().map(|(name, chunk)| Column::inferred(&name, chunk.into())).collect()).into()
    }

    /// Returns the names of the columns.
    pub fn names(&self) -> Vec<&str> {
        self.fields().map(|field| field.name.as_str()).collect()
    }

    pub(crate) fn width(&self) -> usize {
        self.columns.len()
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = &Field> {
        self.columns.iter().map(|(field, _)| field)
    }

    /// Returns the places of the columns for which a test holds.
    pub(super) fn places_where(&self, holds: impl Fn(&Field) -> bool) -> Vec<usize> {
        self.fields().enumerate().filter(|(_, field)| holds(field)).map(|(place, _)| place).collect()
    }

    /// Returns the column or the member at a place, with its id.
    pub(super) fn at(&self, place: usize) -> (Field, usize) {
        if place < FIRST_MEMBER { self.columns[place].clone() } else { (self.source.member(place), place) }
    }

    /// Returns a table in which grouping by exactly these keys puts the last key into buckets.
    ///
    /// A statistic by those keys then has every bucket from the first to the last, in order, for each group of the
    /// other keys. An empty bucket is like a group whose cells are all missing, and rows whose key is missing come
    /// after the others of their group. More than 2^25 buckets are an error.
    ///
    /// ```
    /// use nu_plugin_gpu::table::arrow_array::{ArrayRef, RecordBatch, StringArray};
    /// use nu_plugin_gpu::table::{Expr, Interval, Table};
    /// use nu_plugin_gpu::gpu;
    /// use std::sync::Arc;
    ///
    /// let gpu = gpu::open_named(None)?;
    /// let day: ArrayRef = Arc::new(StringArray::from(vec!["2025-03-02", "2025-01-15", "2025-03-31"]));
    /// let batch = RecordBatch::try_from_iter([("day", day)])?;
    /// let months = Table::from_batches(&gpu, &batch.schema(), [batch])?.in_buckets(&["day"], Interval::MONTH)?;
    /// let counts = months.aggregate(&gpu, &["day"], [("rows", Expr::rows())])?;
    /// let rows = gpu::download_array::<i64>(&gpu, &counts.column(&gpu, "rows")?)?;
    /// assert_eq!(rows, ndarray::array![1, 0, 2].into_dyn());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn in_buckets(&self, keys: &[&str], interval: impl Into<Interval>) -> Result<Self> {
        let buckets = Buckets { interval: interval.into(), most: MOST_BUCKETS };
        self.with_buckets(&Vec::from_iter(keys.iter().map(|&key| key.into())), buckets)
    }

    pub(crate) fn with_buckets(&self, names: &[String], buckets: Buckets) -> Result<Self> {
        check_key_names(names)?;
        let (name, mut table) = (&names[names.len() - 1], self.clone());
        let keys = self.places_of(names)?.into_iter().map(|place| self.at(place).1).collect();
        let floor = Expr::column(name).function(Function::FloorTo(buckets.interval.checked()?));
        let floored = table.define(name, self.resolved(floor, None)?, Applies::Always);
        Ok(Self { bucketing: Some(Arc::new(Bucketing { keys, floored, buckets })), ..table })
    }

    /// Returns the ids of the columns to group by for the keys at some places, and the buckets if the last key is put
    /// into buckets.
    pub(super) fn grouping(&self, places: &[usize]) -> (Vec<usize>, Option<Buckets>) {
        let mut ids = Vec::from_iter(places.iter().map(|&place| self.at(place).1));
        let Some(bucketing) = self.bucketing.as_ref().filter(|own| own.keys == ids) else { return (ids, None) };
        ids[places.len() - 1] = bucketing.floored;
        (ids, Some(bucketing.buckets))
    }

    /// Returns the places of some columns, or of members of their records, such as `http.status`.
    pub(super) fn places_of(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<usize>> {
        let places: HashMap<&str, usize> = self.names().into_iter().zip(0..).collect();
        let place = |name: &str| {
            let mut within = splits(name).filter_map(|(column, rest)| Some((*places.get(column)?, rest))).peekable();
            let nearest = within.peek().copied();
            let member = |(place, rest): (usize, &str)| {
                let (field, id) = &self.columns[place];
                self.id_of_member(*id, field.outline.path_of(rest)?, name)
            };
            places.get(name).copied().or_else(|| within.find_map(member)).ok_or_else(|| match nearest {
                Some((place, rest)) => {
                    no_such_member(&self.columns[place].0.name, &self.columns[place].0.outline, rest)
                }
                None => no_such_column(name, self.names().into_iter()),
            })
        };
        names.into_iter().map(|name| place(name.as_ref())).collect()
    }

    /// Returns the id of the member at `path` within the column `id`. Only a scan's columns have members, so a computed
    /// column gives `None`.
    pub(super) fn id_of_member(&self, id: usize, path: Vec<String>, name: &str) -> Option<usize> {
        let mut location = self.source.location(id)?;
        location.path.extend(path);
        Some(self.source.id_of_member(name, location))
    }

    /// Like [`Self::places_of`], but fails for a member of a record, since only a whole column can be changed.
    pub(super) fn places_of_columns(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<usize>> {
        let places = self.places_of(names)?;
        let Some(&member) = places.iter().find(|&&place| place >= FIRST_MEMBER) else { return Ok(places) };
        let name = self.at(member).0.name;
        Err(Error::Value(Remedy::SelectMembers.after(format!("`{name}` is a field within a column of records"))))
    }

    /// Returns the names of the members that the records of a column, or of another member, may have.
    #[cfg(feature = "plugin")]
    pub(crate) fn members_of(&self, name: &str) -> Result<Vec<String>> {
        let (field, _) = self.at(self.places_of([name])?[0]);
        Ok(field.outline.members().iter().map(|member| member.name.clone()).collect())
    }

    /// Returns a table of the columns at these places. A name cannot occur twice, so a repeated place is skipped.
    pub(super) fn columns_at(&self, places: impl IntoIterator<Item = usize>) -> Self {
        let mut taken = HashSet::new();
        let columns = places.into_iter().filter(|&place| taken.insert(place)).map(|place| self.at(place));
        Self {
            columns: columns.collect(),
            source: self.source.clone(),
            filters: self.filters.clone(),
            definitions: self.definitions.clone(),
            bucketing: self.bucketing.clone(),
        }
    }

    /// Returns a table of the named columns, in that order. An index that is named becomes an ordinary column.
    pub fn select(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut selected = self.columns_at(self.places_of(names)?);
        selected.columns.iter_mut().for_each(|(field, _)| field.is_index = false);
        Ok(selected)
    }

    /// Returns the table without the named columns.
    pub fn reject(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let rejected: HashSet<usize> = self.places_of_columns(names)?.into_iter().collect();
        Ok(self.columns_at((0..self.width()).filter(|place| !rejected.contains(place))))
    }

    pub(super) fn resolved(&self, expr: Expr, part_starts: Option<Arc<[usize]>>) -> Result<Resolved> {
        expr.check_depth()?;
        let places = self.places_of(expr.columns().map(|(name, _)| name))?;
        Ok(Resolved::new(expr, places.into_iter().map(|place| self.at(place).1).collect(), part_starts))
    }

    /// Returns a table of the rows for which a condition is true.
    pub(super) fn filtered(&self, condition: &Expr, part_starts: Option<Arc<[usize]>>) -> Result<Self> {
        let mut filtered = self.clone();
        for conjunct in condition.conjuncts() {
            let condition = self.resolved(conjunct, part_starts.clone())?;
            filtered.filters.push(Filter { condition, rows: OnceLock::new() }.into());
        }
        Ok(filtered)
    }

    /// Adds a definition, and returns its id.
    pub(super) fn define(&mut self, name: &str, value: Resolved, applies: Applies) -> usize {
        self.definitions.push(Definition { name: name.into(), value, stage: self.filters.len(), applies }.into());
        self.source.scan.fields().len() + self.definitions.len() - 1
    }

    /// Defines a column without showing it yet, and returns it with its id. A copy of a column of records keeps the
    /// original's id, so that its members can still be reached.
    fn new_column(&mut self, name: &str, value: Expr, part_starts: Option<Arc<[usize]>>) -> Result<(Field, usize)> {
        if let Some(original) = value.as_column()
            && let (field, id) = self.at(self.places_of([original])?[0])
            && !field.outline.is_empty()
        {
            return Ok((Field { name: name.into(), is_index: false, ..field }, id));
        }
        Ok((Field::untyped(name.into()), self.define(name, self.resolved(value, part_starts)?, Applies::Always)))
    }

    pub(crate) fn check_new_name(&self, name: &str) -> Result<()> {
        if self.fields().any(|field| field.name == name) {
            return Err(Error::Value(message!("there is already a column `{name}`; choose another name")));
        }
        Ok(())
    }

    /// Returns the table with one more column, at the end.
    pub(super) fn inserted(&self, name: &str, value: Expr, part_starts: Option<Arc<[usize]>>) -> Result<Self> {
        self.check_new_name(name)?;
        let mut inserted = self.clone();
        let column = inserted.new_column(name, value, part_starts)?;
        inserted.columns.push(column);
        Ok(inserted)
    }

    /// Returns the table with a column replaced, in its place.
    pub(super) fn updated(&self, name: &str, value: Expr, part_starts: Option<Arc<[usize]>>) -> Result<Self> {
        let (place, mut updated) = (self.places_of_columns([name])?[0], self.clone());
        let (field, id) = updated.new_column(name, value, part_starts)?;
        updated.columns[place] = (Field { is_index: self.columns[place].0.is_index, ..field }, id);
        Ok(updated)
    }

    /// Returns the table with some columns renamed. Each pair has the old name first, and all names change at once.
    pub fn rename(&self, pairs: impl IntoIterator<Item = (impl AsRef<str>, impl Into<String>)>) -> Result<Self> {
        let ((old, new), mut renamed): ((Vec<_>, Vec<_>), _) = (pairs.into_iter().unzip(), self.clone());
        self.places_of_columns(old)?
            .into_iter()
            .zip(new)
            .for_each(|(place, name)| renamed.columns[place].0.name = name.into());
        let mut names = HashSet::new();
        if let Some(again) = renamed.fields().find(|field| !names.insert(&field.name)) {
            return Err(Error::Value(message!("a table cannot have column `{}` twice", again.name)));
        }
        Ok(renamed)
    }

    /// Returns the number of rows, unless they are still to be counted.
    pub(crate) fn rows_if_known(&self) -> Option<usize> {
        self.filters.last().map_or_else(|| self.source.known().rows, |last| last.rows.get().copied())
    }

    /// Returns the table's shape. The number of rows is 0 if they have not been counted.
    pub(super) fn known_shape(&self) -> [usize; 2] {
        [self.rows_if_known().unwrap_or(0), self.width()]
    }

    /// Returns a copy whose filters and definitions may take their types from a few rows, without this one learning them.
    pub(super) fn detached(&self) -> Self {
        let filter = |own: &Arc<Filter>| Filter { condition: own.condition.detached(), rows: own.rows.clone() }.into();
        let definition =
            |own: &Arc<Definition>| Definition { name: own.name.clone(), value: own.value.detached(), ..**own }.into();
        Self {
            filters: self.filters.iter().map(filter).collect(),
            definitions: self.definitions.iter().map(definition).collect(),
            ..self.clone()
        }
    }
}
