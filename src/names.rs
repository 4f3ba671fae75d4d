//! What to say about a name that is not there.

/// The name that was most likely meant: one that is a few slips away, or else the shortest that holds it.
pub fn nearest<'a>(mistyped: &str, names: &[&'a str]) -> Option<&'a str> {
    let typed = mistyped.to_lowercase();
    let len = typed.chars().count();
    let most_slips = len / 3;
    let distance = |name: &str| {
        let name = name.to_lowercase();
        let is_near_in_length = name.chars().count().abs_diff(len) <= most_slips;
        let slips = is_near_in_length.then(|| strsim::osa_distance(&typed, &name)).filter(|&slips| slips <= most_slips);
        // Fewer than three letters lie within too many names.
        slips.or((len >= 3 && name.contains(&typed)).then_some(most_slips + name.len()))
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
            ("c", None),
            ("carrier", None),
            ("", None),
        ] {
            assert_eq!(nearest(typed, &names), meant, "{typed}");
        }
    }
}
