//! Cuts a CSV's rows into blocks, and leaves out the footer and the bare separators that may come after them.

use super::dialect::Dialect;
use super::records::{Field, Records, Unclosed, is_filled, last_record_end};
use crate::error::Result;
use crate::formats::text::{Block, Text, TextFile};
use crate::remedy::{Message, Remedy};
use std::collections::VecDeque;

/// The words that a row of totals starts with, in upper or lower case.
const TOTALS: [&str; 9] = ["total", "totals", "grand total", "sum", "subtotal", "summe", "gesamt", "totale", "totaal"];
/// The label that pandas gives to a row of totals.
const MARGIN: &str = "All";

pub struct Body<'a> {
    file: &'a TextFile,
    text: Text,
    separator: u8,
    footer: Option<usize>,
    block_bytes: usize,
    /// The blocks that wait for later ones, since a block is given out only once it is sure to hold neither the footer
    /// nor the last row. Each comes with the number of its filled rows, counted only as far as is needed to settle
    /// that.
    waiting: VecDeque<(Block, usize)>,
    has_given_rows: bool,
}

/// Returns the end of each of the first `most` filled rows, with its first field that is not empty.
fn filled_rows(text: &str, separator: u8, most: usize) -> Result<Vec<(usize, Field)>, Unclosed> {
    let (mut records, mut fields, mut rows) = (Records::new(text, 0, separator), Vec::new(), Vec::new());
    while rows.len() < most && records.read(&mut fields)? {
        let first = || fields.iter().copied().find(|field| !field.clean(text).is_empty()).unwrap_or(fields[0]);
        rows.extend(is_filled(&fields, text).then(|| (records.position(), first())));
        fields.clear();
    }
    Ok(rows)
}

impl<'a> Body<'a> {
    pub fn new(file: &'a TextFile, dialect: &Dialect, footer: Option<usize>, block_bytes: usize) -> Result<Self> {
        let mut text = file.read()?;
        text.skip(dialect.data_start)?;
        Ok(Self {
            file,
            text,
            separator: dialect.separator,
            footer,
            block_bytes,
            waiting: VecDeque::new(),
            has_given_rows: false,
        })
    }

    pub fn next_block(&mut self) -> Result<Option<Block>> {
        let (footer, separator) = (self.footer.unwrap_or(0), self.separator);
        let mut filled_later: usize = self.waiting.iter().skip(1).map(|(_, filled)| filled).sum();
        while filled_later <= footer {
            let Some(block) = self.text.next_block(self.block_bytes, |bytes| last_record_end(bytes, separator))? else {
                return self.last_block();
            };
            // A fault in a block is ignored here, and is reported in its turn when the block is decoded.
            let enough = footer.min(u32::MAX as usize) + 1;
            let text = simdutf8::basic::from_utf8(&block.bytes).ok();
            let rows = text.and_then(|text| filled_rows(text, separator, enough).ok());
            let filled = rows.map_or(enough, |rows| rows.len());
            filled_later += if self.waiting.is_empty() { 0 } else { filled };
            self.waiting.push_back((block, filled));
        }
        let (block, filled) = self.waiting.pop_front().expect("a block has others after it");
        self.has_given_rows |= filled > 0;
        Ok(Some(block))
    }

    /// Joins all the waiting blocks into one, and cuts off the footer. Fails if no footer was stated and the last row
    /// looks like totals.
    fn last_block(&mut self) -> Result<Option<Block>> {
        let Some((mut last, _)) = self.waiting.pop_front() else { return Ok(None) };
        for (block, _) in self.waiting.drain(..) {
            last.bytes.extend(block.bytes);
            last.progress = block.progress;
        }
        if last.bytes.len() > u32::MAX as usize {
            return Err(self.file.stored.error("its footer, or the empty rows at its end, are longer than 4 GiB"));
        }
        let text = last.as_str(self.file)?;
        let at = |position: usize, problem: Message| self.file.error_at(last.start + position, problem);
        let mut rows = filled_rows(text, self.separator, usize::MAX)
            .map_err(|Unclosed(quote)| at(quote, Unclosed::PROBLEM.into()))?;
        rows.truncate(rows.len().saturating_sub(self.footer.unwrap_or(0)));
        if let Some((_, first)) =
            rows.last().filter(|_| self.footer.is_none() && (self.has_given_rows || rows.len() > 1))
        {
            let label = first.clean(text);
            let label = label.trim().trim_end_matches(':');
            if label == MARGIN || TOTALS.iter().any(|word| label.eq_ignore_ascii_case(word)) {
                return Err(at(first.start as usize, Remedy::SettleFooter.after("it seems to be a row of totals")));
            }
        }
        last.bytes.truncate(rows.last().map_or(0, |&(end, _)| end));
        Ok(Some(last))
    }
}
