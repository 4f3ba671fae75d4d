//! Reads the names of a closure's parameters from its source, which the shell has parsed already.

/// Returns the names between the bars at the start of a closure, or `None` if it has no bars.
pub fn parameter_names(source: &str) -> Option<Vec<String>> {
    let text = top_level_text(source.strip_prefix('{')?.trim_start().strip_prefix('|')?);
    let spaced = text.replace([':', '='], " : ").replace(',', " ");
    let words = Vec::from_iter([""].into_iter().chain(spaced.split_whitespace()));
    // The word after a colon is a type or a default value.
    let names = words.windows(2).filter(|pair| !pair.contains(&":"));
    Some(names.map(|pair| pair[1].trim_start_matches('$').trim_end_matches('?').into()).collect())
}

/// Returns the text up to the closing bar, without its comments and without whatever is inside brackets or quotes.
fn top_level_text(source: &str) -> String {
    let (mut text, mut letters, mut previous) = (String::new(), source.chars(), ' ');
    // This stack holds the mark that will close each open bracket, quote or comment.
    let mut closers = Vec::new();
    while let Some(letter) = letters.next() {
        let was_outside = closers.is_empty();
        match (closers.last(), letter) {
            (None, '|') => break,
            (Some('"'), '\\') => _ = letters.next(),
            (Some(&closer), _) if letter == closer => _ = closers.pop(),
            (Some('"' | '\'' | '`' | '\n'), _) => {}
            (_, '"' | '\'' | '`') => closers.push(letter),
            (_, '(') => closers.push(')'),
            (_, '[') => closers.push(']'),
            (_, '{') => closers.push('}'),
            // After a letter, `<` opens the parts of a type such as `list<int>`. Anywhere else it is an operator.
            (_, '<') if previous.is_alphabetic() => closers.push('>'),
            (_, '#') if previous.is_whitespace() || previous == ',' => closers.push('\n'),
            _ => {}
        }
        if was_outside {
            text.push(if closers.last() == Some(&'\n') { ' ' } else { letter });
        }
        previous = letter;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::parameter_names;

    #[test]
    fn parameters_are_read_without_their_types_and_defaults() {
        let names = |source| parameter_names(source).map(|names| names.join(" "));
        assert_eq!(names("{|a, b| $a | $b }").unwrap(), "a b");
        assert_eq!(names("{ |$row: record<x: int, y: list<int>> n = [1 2], last?: int| 1 }").unwrap(), "row n last");
        assert_eq!(
            names(r#"{|a = 'x y', b = "\" | # [", c = (1 < 2 | not $in), d = 1..<3, e| 1 }"#).unwrap(),
            "a b c d e"
        );
        assert_eq!(names("{|a # it's the first | of two\n b| 1 }").unwrap(), "a b");
        assert_eq!(names("{|| 1 }").unwrap(), "");
        assert_eq!(names("{ $in | length }"), None);
        assert_eq!(names("a > 1"), None);
    }
}
