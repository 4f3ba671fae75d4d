//! A CSV as batches.

use super::body::Body;
use super::decode::{Column, Fault, split};
use super::dialect::Dialect;
use super::marks::{Need, Rule, proves_commas, proves_points};
use super::options::CsvOptions;
use super::records;
use crate::columnar::Spelling;
use crate::columnar::{Field, Reading, Wanted};
use crate::error::{Error, Result};
use crate::formats::table_file::{Decoded, TableFile};
use crate::formats::text::{self, Block, error_at};
use crate::host::{OpenFile, Parts};
use crate::plan::tuning::widening;
use crate::remedy::Remedy;
use std::sync::{Mutex, PoisonError};

pub struct Csv {
    file: OpenFile,
    dialect: Dialect,
    footer: Option<usize>,
    rule: Rule,
    fields: Vec<Field>,
    /// For each column, once they have been sought.
    proofs: Mutex<Option<Vec<Proofs>>>,
}

/// Which marks are proved to be decimal ones.
#[derive(Clone, Copy, Default)]
struct Proofs {
    commas: bool,
    points: bool,
}

impl Proofs {
    fn or(self, other: Self) -> Self {
        Self { commas: self.commas || other.commas, points: self.points || other.points }
    }
}

/// What the threads of one pass share.
struct Pass<'a> {
    check_wanted: &'a (dyn Fn() -> Result<()> + Sync),
    wanted: Vec<Wanted>,
    block_bytes: usize,
    evidence: Mutex<Evidence>,
}

/// Together they may be an error, whichever comes first.
#[derive(Default)]
struct Evidence {
    has_proof_of_commas: bool,
    /// The first field like `1.500` in each column.
    doubts: Vec<(usize, Fault)>,
}

fn has_proof_of_commas(text: &str, fields: &[records::Field]) -> bool {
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
        Ok(Self { file: file.clone(), dialect, footer: options.footer, rule, fields, proofs: Mutex::default() })
    }

    /// A column's own fields are proof, and so are those of any column that has only numbers. A stray `1,2` among notes says
    /// nothing of the others. It takes a pass over the file.
    fn seek_proofs(&self, pass: &Pass) -> Result<Vec<Proofs>> {
        let width = self.fields.len();
        let (mut proves, mut has_words) = (vec![Proofs::default(); width], vec![false; width]);
        let mut body = Body::new(&self.file, &self.dialect, self.footer.or(Some(0)), pass.block_bytes)?;
        while let Some(block) = body.next_block()? {
            (pass.check_wanted)()?;
            let (text, fields) = self.fields_of(&block)?;
            for (field, column) in fields.into_iter().zip((0..width).cycle()) {
                let field = field.clean(text);
                let own = &mut proves[column];
                *own =
                    Proofs { commas: own.commas || proves_commas(&field), points: own.points || proves_points(&field) };
                has_words[column] = has_words[column] || Spelling::of(&field, self.rule.mark()) == Spelling::Words;
            }
        }
        let of_numbers = proves.iter().zip(has_words).filter(|(_, has_words)| !has_words);
        let for_all = of_numbers.fold(Proofs::default(), |all, (&own, _)| all.or(own));
        Ok(proves.into_iter().map(|own| own.or(for_all)).collect())
    }

    fn proofs(&self, column: usize, pass: &Pass) -> Result<Proofs> {
        let mut known = self.proofs.lock().unwrap_or_else(PoisonError::into_inner);
        let proofs = known.take().map_or_else(|| self.seek_proofs(pass), Ok)?;
        Ok(known.insert(proofs)[column])
    }

    fn error_in(&self, block: &Block, Fault { at, problem }: Fault) -> Error {
        error_at(&self.file, block.start + at, problem)
    }

    /// A block's text, and its fields row after row.
    fn fields_of<'a>(&self, block: &'a Block) -> Result<(&'a str, Vec<records::Field>)> {
        let text = block.as_str(&self.file)?;
        let fields = split(text, self.dialect.separator, self.fields.len());
        Ok((text, fields.map_err(|fault| self.error_in(block, fault))?))
    }

    fn decode(&self, block: &Block, pass: &Pass) -> Result<Decoded> {
        let ((text, fields), width, rule) = (self.fields_of(block)?, self.fields.len(), self.rule);
        let (mut chunks, mut doubts) = (Vec::new(), Vec::new());
        for &Wanted { field, purpose } in &pass.wanted {
            let (fields, name) = (fields.get(field..).unwrap_or_default(), &self.fields[field].name);
            let mut column =
                Column { text, fields, width, name, rule, has_proof: rule == Rule::Comma, unproved: None, doubt: None };
            let chunk = column.chunk(purpose);
            if let Some(fault) = column.unproved.take()
                && !self.proofs(field, pass)?.commas
            {
                return Err(self.error_in(block, fault));
            }
            chunks.push(chunk.map_err(|fault| self.error_in(block, fault))?);
            if let Some(doubt) = column.doubt {
                if !self.marks_are_settled(&column, field, pass)? {
                    let objection = Remedy::NamePoint.after("has a decimal point or a thousands separator");
                    return Err(self.error_in(block, column.fault(doubt, objection)));
                }
                let fault = column.fault(doubt, rule.objection(Need::NoProofOfCommas));
                doubts.push((field, Fault { at: block.start + fault.at, ..fault }));
            }
        }
        if rule == Rule::Either {
            self.weigh(Evidence { has_proof_of_commas: has_proof_of_commas(text, &fields), doubts }, pass)?;
        }
        Ok(Decoded { rows: fields.len() / width, chunks, first_row: None, progress: block.progress })
    }

    /// For a column with a field like `1.500`. Where semicolons separate the fields, points often separate thousands.
    fn marks_are_settled(&self, column: &Column, field: usize, pass: &Pass) -> Result<bool> {
        if self.dialect.separator != b';' || column.any(proves_points) {
            return Ok(true);
        }
        self.proofs(field, pass).map(|proofs| proofs.points || proofs.commas)
    }

    /// Adds a block's evidence to that of the pass.
    fn weigh(&self, new: Evidence, pass: &Pass) -> Result<()> {
        let mut evidence = pass.evidence.lock().unwrap_or_else(PoisonError::into_inner);
        evidence.has_proof_of_commas |= new.has_proof_of_commas;
        evidence.doubts.extend(new.doubts);
        evidence.doubts.sort_by_key(|(column, fault)| (*column, fault.at));
        evidence.doubts.dedup_by_key(|(column, _)| *column);
        for (column, Fault { at, problem }) in &evidence.doubts {
            if evidence.has_proof_of_commas && self.proofs(*column, pass)?.commas {
                return Err(error_at(&self.file, *at, problem.clone()));
            }
        }
        Ok(())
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
        self.file.size() as usize
    }

    fn parts<'a>(&'a self, wanted: Vec<Wanted>, reading: Reading<'a>) -> Result<Parts<'a, Decoded>> {
        let block_bytes = reading.tuning.text_bytes * widening(self.fields.len());
        let mut body = Body::new(&self.file, &self.dialect, self.footer, block_bytes)?;
        let pass = Pass { check_wanted: reading.check_wanted, wanted, block_bytes, evidence: Mutex::default() };
        Ok(text::parts(move || body.next_block(), move |block| self.decode(&block, &pass)))
    }
}
