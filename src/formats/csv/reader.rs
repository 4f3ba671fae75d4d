//! Reads a CSV as a table file, with a part for each block.

use super::body::Body;
use super::column::Column;
use super::dialect::Dialect;
use super::numbers::{Kind, Numbers, numbers};
use super::options::CsvOptions;
use super::records::{self, split};
use super::row_names::RowNames;
use super::siblings::Siblings;
use super::styles::{Evidence, Narrowing, Styles, Surprise};
use crate::columnar::{Chunk, Expected, Field, Nulls, Purpose, ScanRequest, Style, Wanted};
use crate::error::Result;
use crate::formats::overrides::Stated;
use crate::formats::table_file::{Decoded, TableFile};
use crate::formats::text::{self, Block, TextFile};
use crate::gpu::Gpu;
use crate::host::Parts;
use crate::plan::Tuning;
use crate::plan::tuning::tables::widening;
use std::sync::Arc;

pub struct Csv {
    file: TextFile,
    dialect: Dialect,
    footer: Option<usize>,
    /// The spellings of null for ordinary columns, and then those for columns that are stated to be non-numeric.
    nulls: [Nulls; 2],
    fields: Vec<Field>,
    /// For each column, whether it is stated to hold something other than numbers. Such a column says nothing of the
    /// file's notations.
    is_non_numeric: Vec<bool>,
    styles: Styles,
}

/// What the threads of one pass share.
struct Pass<'a> {
    request: ScanRequest<'a>,
    wanted: Vec<Wanted>,
    /// The places of the columns that are not wanted, but may have numbers.
    unwanted: Vec<usize>,
}

fn chunk_of(column: &Column, wanted: &Wanted, narrowing: &mut Narrowing) -> Result<Chunk, Surprise> {
    let found = match wanted.purpose {
        Purpose::Key | Purpose::Written => None,
        _ if wanted.expected == Expected::Mixed => None,
        _ if wanted.expected == Expected::Floats => numbers(column, Kind::Floats, narrowing)?,
        _ => numbers(column, Kind::Ints, narrowing)?,
    };
    let Some(Numbers { mut chunk, are_plain }) = found else { return column.noted_spellings(narrowing) };
    if wanted.purpose == Purpose::Both && !are_plain {
        chunk.spellings = Some(Box::new(column.spellings(narrowing.style)));
    }
    Ok(chunk)
}

impl Csv {
    pub fn open(
        gpu: &Gpu,
        file: TextFile,
        usual_separator: u8,
        options: &CsvOptions,
        stated: &Stated,
        siblings: &Arc<Siblings>,
    ) -> Result<Self> {
        let dialect = Dialect::of(&file, usual_separator, options)?;
        // pandas and R write their index first, without a name.
        let field = |(place, name): (usize, &String)| Field {
            is_index: place == 0 && name.is_empty(),
            ..Field::untyped(name.clone())
        };
        let fields = Vec::from_iter(dialect.names.iter().enumerate().map(field));
        let styles = Styles::new(options, &dialect, siblings.clone());
        let non_numeric = stated.types.non_numeric_columns();
        let is_non_numeric = fields.iter().map(|field| non_numeric.contains(field.name.as_str())).collect();
        let csv = Self {
            file,
            dialect,
            footer: options.footer,
            nulls: [stated.nulls.clone(), stated.nulls.only_as_written()],
            fields,
            is_non_numeric,
            styles,
        };
        if csv.dialect.has_row_names {
            let mut names = RowNames::default();
            csv.for_each_block(gpu.tuning(), &|| gpu.report_progress(0, 0), |block, text, fields| {
                let checked = csv.column(text, fields, 0).fields().try_for_each(|field| names.check(field, text));
                checked.map_err(|fault| csv.file.error_in(block, fault))
            })?;
        }
        Ok(csv)
    }

    fn body(&self, footer: Option<usize>, tuning: &Tuning) -> Result<Body<'_>> {
        Body::new(&self.file, &self.dialect, footer, tuning.text_bytes * widening(self.fields.len()))
    }

    /// Returns a block's text, and its fields row after row.
    fn fields_of<'a>(&self, block: &'a Block) -> Result<(&'a str, Vec<records::Field>)> {
        let text = block.as_str(&self.file)?;
        let fields = split(text, self.dialect.separator, self.fields.len());
        Ok((text, fields.map_err(|fault| self.file.error_in(block, fault))?))
    }

    fn column<'a>(&'a self, text: &'a str, fields: &'a [records::Field], place: usize) -> Column<'a> {
        Column {
            text,
            fields: fields.get(place..).unwrap_or_default(),
            width: self.fields.len(),
            nulls: &self.nulls[usize::from(self.is_non_numeric[place])],
        }
    }

    /// Makes a separate pass over the file on this thread, and calls `take` with each block, its text and its fields.
    fn for_each_block(
        &self,
        tuning: &Tuning,
        check_wanted: &dyn Fn() -> Result<()>,
        mut take: impl FnMut(&Block, &str, &[records::Field]) -> Result<()>,
    ) -> Result<()> {
        let mut body = self.body(self.footer.or(Some(0)), tuning)?;
        while let Some(block) = body.next_block()? {
            check_wanted()?;
            self.fields_of(&block).and_then(|(text, fields)| take(&block, text, &fields))?;
        }
        Ok(())
    }

    fn survey(&self, evidence: &mut [Evidence], request: ScanRequest) -> Result<()> {
        self.for_each_block(request.tuning, request.check_wanted, |_, text, fields| {
            for (place, own) in evidence.iter_mut().enumerate().filter(|&(place, _)| !self.is_non_numeric[place]) {
                self.column(text, fields, place).texts().for_each(|field| own.note(&field));
            }
            Ok(())
        })
    }

    fn decode(&self, block: &Block, pass: &Pass) -> Result<Decoded> {
        let (text, fields) = self.fields_of(block)?;
        let rows = fields.len() / self.fields.len();
        let survey = |evidence: &mut [Evidence]| self.survey(evidence, pass.request);
        let chunk = |wanted: &Wanted| {
            if !wanted.location.path.is_empty() {
                return Ok(Chunk::missing(rows));
            }
            let column = self.column(text, &fields, wanted.location.field);
            if self.is_non_numeric[wanted.location.field] {
                return Ok(column.spellings(Style::POINT));
            }
            self.styles.read(
                wanted.location.field,
                || column.texts(),
                &survey,
                |style| chunk_of(&column, wanted, style),
            )
        };
        let chunks = pass.wanted.iter().map(chunk).collect::<Result<_>>()?;
        let others = pass.unwanted.iter().flat_map(|&place| {
            let column = self.column(text, &fields, place);
            column.fields().filter_map(move |field| column.cleaned(field))
        });
        self.styles.watch(if pass.unwanted.is_empty() { "" } else { text }, others, &survey)?;
        Ok(Decoded { rows, chunks, first_row: None, progress: block.progress })
    }
}

impl TableFile for Csv {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn rows(&self) -> Option<usize> {
        None
    }

    fn size(&self) -> usize {
        self.file.stored.size() as usize
    }

    fn revision(&self) -> usize {
        self.styles.revision()
    }

    fn parts<'a>(&'a self, wanted: Vec<Wanted>, request: ScanRequest<'a>) -> Result<Parts<'a, Decoded>> {
        let mut is_wanted = vec![false; self.fields.len()];
        wanted.iter().for_each(|wanted| is_wanted[wanted.location.field] |= wanted.location.path.is_empty());
        let unwanted =
            (0..self.fields.len()).filter(|&place| !is_wanted[place] && !self.is_non_numeric[place]).collect();
        let (mut body, pass) = (self.body(self.footer, request.tuning)?, Pass { request, wanted, unwanted });
        Ok(text::parts(move || body.next_block(), move |block| self.decode(&block, &pass)))
    }
}
