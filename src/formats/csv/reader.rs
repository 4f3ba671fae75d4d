//! A CSV as batches.

use super::body::Body;
use super::decode::{Column, Fault, split};
use super::dialect::Dialect;
use super::marks::{Rule, proves_commas};
use super::options::CsvOptions;
use super::records;
use crate::error::Result;
use crate::formats::text::{Block, error_at};
use crate::host::{OpenFile, Part, Parts};
use crate::plan::Tuning;
use crate::table::{Batch, Batches, Field, Wanted};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// A block has rows enough for this many columns. Wider files get larger blocks, up to so many times.
const USUAL_WIDTH: usize = 256;
const WIDE_BLOCKS: usize = 16;

pub struct Csv {
    file: OpenFile,
    dialect: Dialect,
    footer: Option<usize>,
    rule: Rule,
    fields: Vec<Field>,
    /// Whether any field proves that commas are decimal marks, once that has been sought.
    has_proof: OnceLock<bool>,
}

/// What the threads of one pass share.
struct Pass {
    wanted: Vec<Wanted>,
    block_bytes: usize,
    evidence: Mutex<Evidence>,
}

/// Together they are an error, whichever comes first.
#[derive(Default)]
struct Evidence {
    has_decimal_comma: bool,
    point_before_thousands: Option<Fault>,
}

fn has_decimal_comma(text: &str, fields: &[records::Field]) -> bool {
    text.contains(',')
        && fields.iter().any(|field| field.raw(text).contains(&b',') && proves_commas(&field.clean(text)))
}

impl Csv {
    pub fn open(file: &OpenFile, usual_separator: u8, options: &CsvOptions) -> Result<Self> {
        let dialect = Dialect::of(file, usual_separator, options)?;
        // pandas and R write their index first, without a name.
        let field = |(place, name): (usize, &String)| Field {
            is_index: place == 0 && name.is_empty(),
            ..Field::untyped(name.clone())
        };
        let (fields, rule) = (
            dialect.names.iter().enumerate().map(field).collect(),
            Rule::new(options.decimal_comma, dialect.separator),
        );
        Ok(Self { file: file.clone(), dialect, footer: options.footer, rule, fields, has_proof: OnceLock::new() })
    }

    /// Reads up to the first proof, in any column. Without one, the caller fails, so it need not hear of other faults.
    fn seek_proof(&self, block_bytes: usize) -> bool {
        let seek = || {
            let mut body = Body::new(&self.file, &self.dialect, self.footer.or(Some(0)), block_bytes).ok()?;
            loop {
                let block = body.next_block().ok()??;
                let text = str::from_utf8(&block.bytes).ok()?;
                if has_decimal_comma(text, &split(text, self.dialect.separator, self.fields.len()).ok()?) {
                    return Some(());
                }
            }
        };
        *self.has_proof.get_or_init(|| seek().is_some())
    }

    fn decode(&self, block: &Block, pass: &Pass) -> Result<Batch> {
        let (text, width, rule) = (block.as_str(&self.file)?, self.fields.len(), self.rule);
        let failed = |Fault { at, problem }| error_at(&self.file, block.start + at, problem);
        let fields = split(text, self.dialect.separator, width).map_err(failed)?;
        let has_own_proof = rule == Rule::Either && has_decimal_comma(text, &fields);
        let (has_proof, seek_proof) = (has_own_proof || rule == Rule::Comma, &|| self.seek_proof(pass.block_bytes));

        let (mut chunks, mut doubt) = (Vec::new(), None);
        for &Wanted { field, purpose } in &pass.wanted {
            let (fields, name) = (fields.get(field..).unwrap_or_default(), &self.fields[field].name);
            let mut column = Column { text, fields, width, name, rule, has_proof, seek_proof, doubt };
            chunks.push(column.chunk(purpose).map_err(failed)?);
            doubt = column.doubt;
        }

        let mut evidence = pass.evidence.lock().unwrap_or_else(PoisonError::into_inner);
        evidence.has_decimal_comma |= has_own_proof;
        let doubt = doubt.map(|fault| Fault { at: block.start + fault.at, ..fault });
        evidence.point_before_thousands = evidence.point_before_thousands.take().or(doubt);
        match &evidence.point_before_thousands {
            Some(Fault { at, problem }) if evidence.has_decimal_comma => Err(error_at(&self.file, *at, problem)),
            _ => Ok(Batch { rows: fields.len() / width, chunks, progress: block.progress }),
        }
    }
}

impl Batches for Csv {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn rows(&self) -> Option<usize> {
        None
    }

    fn size(&self) -> usize {
        self.file.size() as usize
    }

    fn parts(&self, wanted: Vec<Wanted>, tuning: Tuning) -> Result<Parts<'_, Batch>> {
        let block_bytes = tuning.text_bytes * self.fields.len().div_ceil(USUAL_WIDTH).min(WIDE_BLOCKS);
        let mut body = Body::new(&self.file, &self.dialect, self.footer, block_bytes)?;
        let pass = Arc::new(Pass { wanted, block_bytes, evidence: Mutex::default() });
        let part = move |block: Block| -> Part<Batch> {
            let pass = pass.clone();
            Box::new(move |give| {
                let batch = self.decode(&block, &pass)?;
                drop(block);
                give(batch)
            })
        };
        Ok(Box::new(std::iter::from_fn(move || body.next_block().map(|block| block.map(&part)).transpose())))
    }
}
