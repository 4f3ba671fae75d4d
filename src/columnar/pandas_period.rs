//! Names pandas' periods, each of which is stored as its ordinal: the number of periods since 1970 began.

use chrono::DateTime;

/// Returns a period as pandas prints it. An unusual frequency gives its own name and the ordinal instead.
pub fn name(ordinal: i64, frequency: &str) -> String {
    let year = |in_a_year: i64| 1970i64.saturating_add(ordinal.div_euclid(in_a_year));
    let instant = |seconds: i64, format: &str| {
        Some(DateTime::from_timestamp(ordinal.checked_mul(seconds)?, 0)?.format(format).to_string())
    };
    let known = match frequency {
        "Y-DEC" | "A-DEC" => Some(year(1).to_string()),
        "Q-DEC" => Some(format!("{}Q{}", year(4), ordinal.rem_euclid(4) + 1)),
        "M" => Some(format!("{}-{:02}", year(12), ordinal.rem_euclid(12) + 1)),
        "D" => instant(86_400, "%F"),
        "h" | "H" => instant(3600, "%F %R"),
        "min" | "T" => instant(60, "%F %R"),
        "s" | "S" => instant(1, "%F %T"),
        _ => None,
    };
    known.unwrap_or_else(|| format!("{frequency} {ordinal}"))
}
