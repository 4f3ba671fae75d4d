//! The blocks of a CSV's rows, without the footer and the bare separators that may come after them.

use super::dialect::Dialect;
use super::records::{Field, Records, Unclosed, is_filled, last_record_end};
use crate::error::Result;
use crate::formats::text::{Block, Text, TextFile};
use crate::remedy::{Message, Remedy};
use std::collections::VecDeque;

/// What a row of totals starts with, in any case.
const TOTALS: [&str; 9] = ["total", "totals", "grand total", "sum", "subtotal", "summe", "gesamt", "totale", "totaal"];
/// What pandas calls it.
const MARGIN: &str = "All";

pub struct Body<'a> {
    file: &'a TextFile,
    text: Text,
    separator: u8,
    footer: Option<usize>,
    block_bytes: usize,
    /// A block is given out once it is sure to hold nothing of the end, so these wait for those after them. Each has the
    /// number of its filled rows, or enough of them to settle that.
    waiting: VecDeque<(Block, usize)>,
    has_given_rows: bool,
}

/// Where each of the first filled rows ends, and its first field that is not empty.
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
            // What is wrong with a block is told when it is decoded, in its turn.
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

    /// All that waits, as one.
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
