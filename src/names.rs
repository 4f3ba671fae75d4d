//! Says that a name is not there, and which one was likely meant.

/// A name may have one slip for each so many letters, and one at least.
const LETTERS_FOR_A_SLIP: usize = 5;
/// Fewer letters than this are near too many names.
const LEAST_LETTERS: usize = 3;

/// Counts the letters that are left out, added, swapped or replaced, unless they are too many for a slip.
fn slips(typed: &str, name: &str) -> Option<usize> {
    let [typed_len, name_len] = [typed, name].map(|text| text.chars().count());
    let most = if typed_len.max(name_len) < LEAST_LETTERS { 0 } else { (typed_len / LETTERS_FOR_A_SLIP).max(1) };
    let slips = (typed_len.abs_diff(name_len) <= most).then(|| strsim::osa_distance(typed, name))?;
    (slips <= most).then_some(slips)
}

/// Returns whether a name, or one of the words that it is made of, starts with what was typed.
fn starts_a_word(typed: &str, name: &str) -> bool {
    let is_at_start = |(at, _): (usize, &str)| !name[..at].ends_with(char::is_alphanumeric);
    typed.chars().count() >= LEAST_LETTERS && name.match_indices(typed).any(is_at_start)
}

/// Returns the name that was most likely meant: one that is a few slips away, or else the shortest that has it as the start
/// of a word.
pub fn nearest<'a>(mistyped: &str, names: &[&'a str]) -> Option<&'a str> {
    let typed = mistyped.to_lowercase();
    let distance = |name: &str| {
        let name = name.to_lowercase();
        let by_slips = slips(&typed, &name).map(|slips| (0, slips));
        by_slips.or_else(|| starts_a_word(&typed, &name).then_some((1, name.len())))
    };
    names.iter().filter_map(|&name| Some((distance(name)?, name))).min_by_key(|found| found.0).map(|found| found.1)
}

/// Says that there is no `what` of a name, and what its `owner` has instead.
pub fn absent(what: &str, name: &str, owner: &str, names: &[&str]) -> String {
    let guess = nearest(name, names).map_or_else(String::new, |near| format!(" (did you mean `{near}`?)"));
    format!("there is no {what} `{name}`{guess}; {owner} has {:.300}", names.join(", "))
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn slips_come_before_longer_names_and_strangers_get_no_guess() {
        let names = ["a", "b", "dep_delay", "arr_delay", "delay_code", "Origin", "h.10.attn.weight", "h.0.attn.weight"];
        for (typed, meant) in [
            ("dep_dealy", Some("dep_delay")),
            ("origin", Some("Origin")),
            ("A", Some("a")),
            ("h.0.atn.weight", Some("h.0.attn.weight")),
            ("code", Some("delay_code")),
            ("arr", Some("arr_delay")),
            ("lay", None),
            ("delay_mode2", Some("delay_code")),
            ("orange", None),
            ("region", None),
            ("c", None),
            ("carrier", None),
            ("", None),
        ] {
            assert_eq!(nearest(typed, &names), meant, "{typed}");
        }
    }
}
