use super::subjects::{Subject, asked_as, inputs, of_any, repeated, table_of};
use crate::error::{Error, Result};
use crate::gpu::{Array, Gpu};
use crate::reduction::{self, Groups, Pairs, Reduction, Relation};
use crate::shape::{DType, Layout};
use crate::table::answer::Reduced;
use crate::table::cells::{Cell, Chunk};
use crate::table::column::Column;
use crate::table::contents::Contents;
use crate::table::frame::Frame;
use crate::table::groups::Numbering;
use crate::table::inputs::{Input, Place, Sharing, check_same_places};
use crate::table::quantity::Quantity;
use crate::table::question::{Direction, Question, Scope};
use crate::table::reader::{Portion, Sink};
use crate::table::reduce::feed;

/// The moments of a table's columns, as its rows come.
struct Relating<'a> {
    question: Question<'a>,
    relation: Relation,
    numbering: Option<Numbering>,
    /// They are there once a portion has come, with the place of each input.
    pairs: Option<(Pairs, Vec<Place>)>,
    rows: usize,
}

impl Relating<'_> {
    fn add(&mut self, gpu: &Gpu, table: &Frame, groups: Option<&Groups>) -> Result<()> {
        // Groups are no reason to take the columns one by one here.
        let scope = &Scope { by: None, ..self.question.scope.clone() };
        let inputs = inputs(gpu, Question { scope, ..self.question }, table, Direction::Down, Sharing::Together)?;
        let (pairs, places) = match &mut self.pairs {
            Some(pairs) => pairs,
            None => {
                let dtype =
                    DType::common_of(inputs.iter().map(|input| input.arrays[0].dtype())).unwrap_or(DType::Float64);
                let scales = inputs.iter().flat_map(|input| input.place.columns.iter().map(|_| input.options.scale()));
                let places = inputs.iter().map(|input| input.place.clone()).collect();
                self.pairs.insert((Pairs::new(self.relation, dtype, scales.collect(), &scope.options)?, places))
            }
        };
        check_same_places(places.iter(), inputs.iter().map(|input| &input.place))?;
        let matrix = |input: &Input| -> Array {
            let array = &input.arrays[0];
            if input.place.has_column_axis { array.clone() } else { array.viewed(array.layout.with_axis(1, 1, 0)) }
        };
        self.rows += table.rows;
        pairs.push(gpu, &Vec::from_iter(inputs.iter().map(matrix)), groups)
    }

    fn finish(self, gpu: &Gpu, keys: Vec<Column>) -> Result<Frame> {
        if self.rows == 0 && keys.is_empty() {
            return Err(Error::Empty(self.relation.name()));
        }
        let (pairs, places) = self.pairs.expect("there has been a portion");
        let columns: Vec<(usize, String)> = places.into_iter().flat_map(|place| place.columns).collect();
        let mut order: Vec<usize> = (0..columns.len()).collect();
        order.sort_by_key(|&place| columns[place].0);
        let (names, matrices) =
            (Vec::from_iter(order.iter().map(|&place| &*columns[place].1)), pairs.finish(gpu, &order)?);
        let (groups, rows) = (matrices.shape()[0], matrices.shape()[0] * names.len());
        let labels = Chunk::of_mixed(names.iter().cycle().take(rows).map(|name| Cell::Text(name)).collect());
        let mut leading = repeated(gpu, &keys, std::iter::repeat_n(names.len(), groups))?;
        leading.extend(Frame::labels(gpu, rows, [("column", labels)].into_iter()));
        let results = Quantity::plain(matrices.viewed(Layout::packed(&[rows, names.len()])));
        let own = |(index, name): (usize, &&str)| (index, Column::computed(name, results.of_column(index)));
        table_of(rows, leading, names.iter().enumerate().map(own).collect())
    }
}

impl Sink for Relating<'_> {
    fn take(&mut self, gpu: &Gpu, Portion { frame, keys }: Portion) -> Result<()> {
        let table = self.question.scoped(gpu, &frame)?;
        let numbering = self.question.numbering(&mut self.numbering, &table)?;
        let groups = numbering.map(|numbering| numbering.groups(gpu, &keys)).transpose()?;
        self.add(gpu, &table, groups.as_ref())
    }
}

/// Of a table's columns, a table with their names in `column`, after any keys.
pub fn relate(gpu: &Gpu, contents: &Contents, scope: &Scope, relation: Relation) -> Result<Reduced> {
    let of_input = |input: Input| {
        reduction::relate(gpu, &input.arrays[0], relation, &input.options)
            .map(|array| Reduced::Array(Quantity::plain(array)))
    };
    of_any(gpu, contents, asked_as(Reduction::Variance { sample: false }, scope), false, |subject, question| {
        let table = match subject {
            Subject::Array(input) => return of_input(input),
            Subject::Table(table) => table,
        };
        let fresh = || Relating { question, relation, numbering: None, pairs: None, rows: 0 };
        let (relating, keys) = match (question.direction(&table.known_shape())?, table) {
            (Direction::Down, Contents::Streamed(stream)) => {
                let relating = feed(gpu, stream, question, fresh)?;
                let keys = relating.numbering.as_ref().map(|numbering| Frame::of_keys(gpu, numbering));
                (relating, keys)
            }
            (Direction::Down, _) => {
                let (held, mut relating) = (question.held(gpu, &*table.frame(gpu)?)?, fresh());
                relating.add(gpu, &held.table, held.groups())?;
                (relating, Some(held.keys()))
            }
            _ => {
                let table = question.scoped(gpu, &*table.frame(gpu)?)?;
                return of_input(inputs(gpu, question, &table, Direction::Across, Sharing::Together)?.remove(0));
            }
        };
        relating.finish(gpu, keys.unwrap_or_default()).map(Reduced::Table)
    })
}
