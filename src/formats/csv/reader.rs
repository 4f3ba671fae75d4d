//! A CSV as batches.

use super::body::Body;
use super::decode::{Column, Fault, split};
use super::dialect::Dialect;
use super::marks::{Rule, proves_commas};
use super::options::CsvOptions;
use super::records;
use crate::error::Result;
use crate::formats::text::{self, Block, error_at};
use crate::host::{OpenFile, Parts};
use crate::plan::Tuning;
use crate::plan::tuning::widening;
use crate::table::cells::Spelling;
use crate::table::{Batch, Batches, Field, Wanted};
use std::sync::{Mutex, OnceLock, PoisonError};

pub struct Csv {
    file: OpenFile,
    dialect: Dialect,
    footer: Option<usize>,
    rule: Rule,
    fields: Vec<Field>,
    /// Whether commas are proved to be decimal marks in each column, once that has been sought.
    proofs: OnceLock<Vec<bool>>,
}

/// What the threads of one pass share.
struct Pass {
    wanted: Vec<Wanted>,
    block_bytes: usize,
    evidence: Mutex<Evidence>,
}

/// Together they may be an error, whichever comes first.
#[derive(Default)]
struct Evidence {
    has_decimal_comma: bool,
    /// The first field like `1.500` in each column.
    doubts: Vec<(usize, Fault)>,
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
        Ok(Self { file: file.clone(), dialect, footer: options.footer, rule, fields, proofs: OnceLock::new() })
    }

    /// A column's own fields are proof, and so are those of any column that has only numbers. A stray `1,2` among notes says
    /// nothing of the others. It takes a pass over the file, whose faults the caller's own pass will find.
    fn has_proof(&self, column: usize, block_bytes: usize) -> bool {
        let width = self.fields.len();
        let seek = || {
            let (mut proves, mut has_words) = (vec![false; width], vec![false; width]);
            let mut body = Body::new(&self.file, &self.dialect, self.footer.or(Some(0)), block_bytes).ok()?;
            while let Some(block) = body.next_block().ok()? {
                let text = str::from_utf8(&block.bytes).ok()?;
                for (field, column) in
                    split(text, self.dialect.separator, width).ok()?.into_iter().zip((0..width).cycle())
                {
                    let field = field.clean(text);
                    proves[column] = proves[column] || proves_commas(&field);
                    has_words[column] = has_words[column] || Spelling::of(&field, self.rule.mark()) == Spelling::Words;
                }
            }
            let for_all = proves.iter().zip(has_words).any(|(&proves, has_words)| proves && !has_words);
            Some(proves.into_iter().map(|proves| proves || for_all).collect())
        };
        self.proofs.get_or_init(|| seek().unwrap_or_else(|| vec![false; width]))[column]
    }

    fn decode(&self, block: &Block, pass: &Pass) -> Result<Batch> {
        let (text, width, rule) = (block.as_str(&self.file)?, self.fields.len(), self.rule);
        let failed = |Fault { at, problem }| error_at(&self.file, block.start + at, problem);
        let fields = split(text, self.dialect.separator, width).map_err(failed)?;
        let (mut chunks, mut doubts) = (Vec::new(), Vec::new());
        for &Wanted { field, purpose } in &pass.wanted {
            let (fields, name) = (fields.get(field..).unwrap_or_default(), &self.fields[field].name);
            let seek_proof = &|| self.has_proof(field, pass.block_bytes);
            let mut column =
                Column { text, fields, width, name, rule, has_proof: rule == Rule::Comma, seek_proof, doubt: None };
            chunks.push(column.chunk(purpose).map_err(failed)?);
            doubts.extend(column.doubt.map(|fault| (field, Fault { at: block.start + fault.at, ..fault })));
        }
        if rule == Rule::Either {
            self.weigh(Evidence { has_decimal_comma: has_decimal_comma(text, &fields), doubts }, pass)?;
        }
        Ok(Batch { rows: fields.len() / width, chunks, first_row: None, progress: block.progress })
    }

    /// Adds a block's evidence to that of the pass.
    fn weigh(&self, new: Evidence, pass: &Pass) -> Result<()> {
        let mut evidence = pass.evidence.lock().unwrap_or_else(PoisonError::into_inner);
        evidence.has_decimal_comma |= new.has_decimal_comma;
        evidence.doubts.extend(new.doubts);
        evidence.doubts.sort_by_key(|(column, fault)| (*column, fault.at));
        evidence.doubts.dedup_by_key(|(column, _)| *column);
        let is_wrong =
            |(column, _): &&(usize, Fault)| evidence.has_decimal_comma && self.has_proof(*column, pass.block_bytes);
        evidence
            .doubts
            .iter()
            .find(is_wrong)
            .map_or(Ok(()), |(_, Fault { at, problem })| Err(error_at(&self.file, *at, problem)))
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
        let block_bytes = tuning.text_bytes * widening(self.fields.len());
        let mut body = Body::new(&self.file, &self.dialect, self.footer, block_bytes)?;
        let pass = Pass { wanted, block_bytes, evidence: Mutex::default() };
        Ok(text::parts(move || body.next_block(), move |block| self.decode(&block, &pass)))
    }
}
