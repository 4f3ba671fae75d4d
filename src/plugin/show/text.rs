//! Text by the columns that it takes on a terminal, in which a Chinese character or an emoji takes two.

use super::screen::Screen;
use nu_ansi_term::Style;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub const ELLIPSIS: &str = "…";

pub fn width(text: &str) -> usize {
    text.width()
}

/// Returns the width of the widest of some texts, or 0 if there are none.
pub fn widest(texts: impl IntoIterator<Item = impl AsRef<str>>) -> usize {
    texts.into_iter().map(|text| width(text.as_ref())).max().unwrap_or(0)
}

/// Whether a terminal would act on a character rather than draw it. Those that turn the direction of writing would reorder a row.
fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Returns users' text with its control characters written out, as `\n` or `\u{1b}`.
pub fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if is_control(character) { safe.extend(character.escape_default()) } else { safe.push(character) }
    }
    safe
}

/// Returns as many of some graphemes as fit a width.
fn fitting<'a>(graphemes: impl Iterator<Item = &'a str>, most: usize) -> Vec<&'a str> {
    let mut taken = 0;
    let fits = |grapheme: &&str| {
        taken += width(grapheme);
        taken <= most
    };
    graphemes.take_while(fits).collect()
}

/// Cuts the end off a text that is wider than `most`, and marks the cut.
pub fn clipped(text: &str, most: usize) -> String {
    match most {
        _ if width(text) <= most => text.into(),
        0 => String::new(),
        _ => fitting(text.graphemes(true), most - 1).concat() + ELLIPSIS,
    }
}

/// Cuts the middle out of a text that is wider than `most`. The names of tensors differ near both their ends.
pub fn clipped_in_the_middle(text: &str, most: usize) -> String {
    if width(text) <= most || most < 3 {
        return clipped(text, most);
    }
    let start = fitting(text.graphemes(true), most / 2).concat();
    let end = fitting(text.graphemes(true).rev(), most - 1 - width(&start));
    start + ELLIPSIS + &String::from_iter(end.into_iter().rev())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

/// Fills a text up to a width with spaces. `format!` would count characters rather than columns.
pub fn padded(text: &str, to: usize, align: Align) -> String {
    let spaces = " ".repeat(to.saturating_sub(width(text)));
    if align == Align::Left { format!("{text}{spaces}") } else { spaces + text }
}

/// Breaks a sentence into lines, at its spaces where it can.
pub fn wrapped(sentence: &str, most: usize) -> Vec<String> {
    let options = textwrap::Options::new(most).word_separator(textwrap::WordSeparator::AsciiSpace);
    textwrap::wrap(sentence, options).into_iter().map(String::from).collect()
}

/// Returns a count with its noun, such as "1 row" or "1,500 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count as u64), if count == 1 { "" } else { "s" })
}

/// A line of text, in runs that each have one style.
#[derive(Clone, Default)]
pub struct Line(Vec<(String, Style)>);

impl From<String> for Line {
    fn from(text: String) -> Self {
        Self(vec![(text, Style::new())])
    }
}

impl Line {
    pub fn push(&mut self, text: impl AsRef<str>) {
        self.push_styled(text, Style::new());
    }

    pub fn push_styled(&mut self, text: impl AsRef<str>, style: impl Into<Style>) {
        let (text, style) = (text.as_ref(), style.into());
        match self.0.last_mut() {
            Some((last, own)) if *own == style => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.0.push((text.into(), style)),
        }
    }

    pub fn append(&mut self, other: &Self) {
        other.0.iter().for_each(|(text, style)| self.push_styled(text, *style));
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(text, _)| width(text)).sum()
    }

    /// Writes it without its trailing spaces, and cuts it off at the edge of the screen.
    fn render(&self, screen: Screen) -> String {
        let runs =
            self.0.iter().rposition(|(text, _)| !text.trim_end_matches(' ').is_empty()).map_or(0, |last| last + 1);
        let (mut rendered, mut room) = (String::new(), screen.width);
        for (place, (text, style)) in self.0[..runs].iter().enumerate() {
            let text = clipped(if place + 1 == runs { text.trim_end_matches(' ') } else { text }, room);
            room = room.saturating_sub(width(&text));
            rendered += &if screen.has_colour { style.paint(text).to_string() } else { text };
        }
        rendered
    }
}

/// Joins lines into one text, in which none is wider than the screen.
pub fn render(lines: &[Line], screen: Screen) -> String {
    Vec::from_iter(lines.iter().map(|line| line.render(screen))).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_never_splits_a_wide_character_or_parts_a_letter_from_its_accent() {
        assert_eq!(clipped("東京都港区", 6), "東京…");
        assert_eq!(clipped("e\u{301}e\u{301}e\u{301}", 2), "e\u{301}…");
        assert_eq!(clipped_in_the_middle("東京都港区六本木", 10), "東京…本木");
        assert_eq!(padded("東京", 5, Align::Right), " 東京");
    }

    #[test]
    fn control_characters_are_written_out() {
        assert_eq!(escaped("a\n\u{1b}[2J\u{9b}\u{202e}é\"\\"), "a\\n\\u{1b}[2J\\u{9b}\\u{202e}é\"\\");
    }
}
