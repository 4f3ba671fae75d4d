//! Amounts, as they are written in several countries, give their exact total or an error that names the remedy.

use crate::arrays::devices;
use crate::data::Random;
use crate::tables::{streaming, write};
use nu_plugin_gpu::formats::{self, TableOptions};
use nu_plugin_gpu::gpu::{self, Gpu};
use nu_plugin_gpu::internals;
use nu_plugin_gpu::reduction::Reduction;
use nu_plugin_gpu::table::{Expr, Scope, Table};
use nu_plugin_gpu::{DType, Remedy, Result};
use std::path::Path;
use tempfile::TempDir;

struct Convention {
    decimal: char,
    thousands: char,
    /// The digits in each group but the last.
    group: usize,
    /// How a positive and a negative amount stand round their digits.
    forms: &'static [[&'static str; 2]],
}

const CONVENTIONS: [Convention; 6] = [
    Convention { decimal: '.', thousands: ',', group: 3, forms: &[["#", "-#"], ["$#", "-$#"], ["$#", "$-#"]] },
    Convention { decimal: ',', thousands: '.', group: 3, forms: &[["#", "-#"], ["# €", "-# €"], ["#", "#-"]] },
    Convention {
        decimal: ',',
        thousands: '\u{202f}',
        group: 3,
        forms: &[["#", "\u{2212}#"], ["#\u{a0}€", "-#\u{a0}€"]],
    },
    Convention { decimal: '.', thousands: '\u{2019}', group: 3, forms: &[["#", "-#"], ["CHF #", "CHF-#"]] },
    Convention {
        decimal: '.', thousands: ',', group: 2, forms: &[["#", "-#"], ["₹#", "-₹#"], ["Rs. #", "Rs. -#"]]
    },
    Convention { decimal: '.', thousands: ',', group: 3, forms: &[["# ", "(#)"], [" $# ", " $(#)"], ["$#", "($#)"]] },
];

fn pick<'a, T>(random: &mut Random, items: &'a [T]) -> &'a T {
    &items[random.below(items.len() as u64) as usize]
}

impl Convention {
    fn write(&self, cents: i64, form: [&str; 2], is_grouped: bool, has_cents: bool) -> String {
        let mut digits = (cents.abs() / 100).to_string();
        let mut at = digits.len().saturating_sub(3);
        while at > 0 && is_grouped {
            digits.insert(at, self.thousands);
            at = at.saturating_sub(self.group);
        }
        if has_cents {
            digits += &format!("{}{:02}", self.decimal, cents.abs() % 100);
        }
        form[usize::from(cents < 0)].replace('#', &digits)
    }
}

fn csv(separator: u8, rows: &[[String; 3]]) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    writer.write_record(["side", "amount", "rate"]).unwrap();
    rows.iter().for_each(|row| writer.write_record(row).unwrap());
    writer.into_inner().unwrap()
}

/// The nearest float to some cents.
fn in_units(cents: i64) -> f64 {
    format!("{cents}e-2").parse().unwrap()
}

fn amounts_of(gpu: &Gpu, table: &Table) -> Result<Vec<f64>> {
    let floats = table.update("amount", Expr::column("amount").cast(DType::Float64))?.column(gpu, "amount")?;
    Ok(gpu::download_array::<f64>(gpu, &floats)?.into_iter().collect())
}

/// The total, that of the rows on one side, and the first amount. Each starts with nothing known of the file.
fn findings(gpu: &Gpu, path: &Path, options: &TableOptions) -> Result<[f64; 3]> {
    let (open, scope) = (|| formats::open_table(gpu, path, options), Scope::new().columns(["amount"]));
    let total =
        |table: Table| Ok::<_, nu_plugin_gpu::Error>(amounts_of(gpu, &table.reduce(gpu, Reduction::Sum, &scope)?)?[0]);
    let first = open()?.aggregate(gpu, &[], [("amount", Expr::column("amount").first())])?;
    Ok([total(open()?)?, total(open()?.filter(Expr::column("side").eq("debit"))?)?, amounts_of(gpu, &first)?[0]])
}

#[test]
fn amounts_give_their_exact_total_or_name_what_would_settle_them() {
    let (folder, mut random, gpu) = (TempDir::new().unwrap(), Random(28), &devices()[0]);
    let (mut read, mut refused) = (0, 0);
    for round in 0..600 {
        let (convention, separator) = (pick(&mut random, &CONVENTIONS), *pick(&mut random, b",;\t"));
        let (form, is_grouped) = (*pick(&mut random, convention.forms), random.below(4) > 0);
        // Round amounts without their cents, such as 1,500, leave it to the last row to decide, if any does.
        let (are_round, last_decides) = *pick(&mut random, &[(false, true), (true, true), (true, false)]);
        let (count, most_digits) = (1 + random.below(60) as usize, if are_round { 6 } else { 13 });
        let (mut rows, mut expected) = (Vec::new(), [0; 3]);
        for row in 0..count {
            let (is_last, digits) = (row + 1 == count, 1 + random.below(most_digits) as u32);
            let has_cents = !are_round || is_last && last_decides;
            let magnitude = random.below(10u64.pow(digits)) * 100 + if has_cents { random.below(100) } else { 0 };
            let (cents, is_debit) = (magnitude as i64 * *pick(&mut random, &[1, -1]), random.below(2) == 0);
            let amount = convention.write(cents, form, is_grouped, has_cents);
            // Only a column that is not asked for, and only at its end, shows that the file has decimal commas.
            let rate = if is_last && convention.decimal == ',' { "0,25" } else { "1" };
            rows.push([if is_debit { "debit" } else { "credit" }.to_owned(), amount, rate.to_owned()]);
            expected[0] += cents;
            expected[1] += if is_debit { cents } else { 0 };
            expected[2] += if row == 0 { cents } else { 0 };
        }
        let path = write(&folder, &format!("{round}.csv"), csv(separator, &rows));
        let (expected, context) = (expected.map(in_units), format!("{rows:?}"));
        // The fold adds them as it would by default, and now and then kernels do.
        let gpu = &if round % 10 == 0 { gpu.clone() } else { internals::folding(gpu) };
        let ways = [gpu.clone(), streaming(gpu, 4 + random.below(30) as usize)];
        let outcomes = ways.each_ref().map(|gpu| findings(gpu, &path, &TableOptions::new()));
        assert_eq!(outcomes[0].is_ok(), outcomes[1].is_ok(), "{outcomes:?} {context}");
        for (outcome, gpu) in outcomes.into_iter().zip(&ways) {
            read += usize::from(outcome.is_ok());
            let found = outcome.or_else(|error| {
                assert!(!last_decides, "{error} {context}");
                assert!(matches!(error.remedy(), Some(Remedy::NameComma | Remedy::NamePoint)), "{error} {context}");
                refused += 1;
                findings(gpu, &path, &TableOptions::new().thousands(convention.thousands))
            });
            assert_eq!(found.unwrap().map(f64::to_bits), expected.map(f64::to_bits), "{context}");
        }
    }
    assert!(read > 800 && refused > 100, "{read} were read, and {refused} refused");
}

/// The sum of a column, held and streamed in small blocks, which must agree.
fn sum_of(text: &str) -> std::result::Result<u64, String> {
    let (folder, gpu) = (TempDir::new().unwrap(), &devices()[0]);
    let path = write(&folder, "t.csv", text);
    let [held, streamed] = [gpu.clone(), streaming(gpu, 4)].map(|gpu| {
        let table = formats::open_table(&gpu, &path, &TableOptions::new())?;
        Ok(amounts_of(&gpu, &table.reduce(&gpu, Reduction::Sum, &Scope::new().columns(["amount"]))?)?[0].to_bits())
    });
    let said = |outcome: Result<u64>| outcome.map_err(|error| error.to_string());
    let held = said(held);
    assert_eq!(held, said(streamed));
    held
}

#[test]
fn a_last_row_counts_as_much_as_a_first() {
    let ending_in =
        |usual: &str, last: &str| sum_of(&format!("k\tamount\n{}b\t{last}\n", format!("a\t{usual}\n").repeat(100)));
    for (usual, last, total) in [
        ("0.10", "-10", 0.0),
        ("0.10", "-10.0", 5.551115123125783e-16),
        ("1", "0.10", 100.1),
        ("1.500", "0.5", 150.5),
        ("1.500", "0,5", 150000.5),
        ("1,500", "0.5", 150000.5),
        ("1,500", "0,5", 150.5),
        ("1.500", "1 000", 1150.0),
        ("12,--", "3,50", 1203.5),
        ("1.00", "$2", 102.0),
        ("0", "5%", 5.0),
        ("0.10", "10000000000000000", 1.000000000000001e16),
    ] {
        assert_eq!(ending_in(usual, last), Ok(f64::to_bits(total)), "{usual} and then {last}");
    }
    for (usual, last, words) in [
        ("1.5", "2,5", "\"2,5\" (column `amount`, row 100) has another decimal mark"),
        ("1,234.50", "1 234.50", "row 100"),
        ("1.500", "2,500", "could be 1.5 or 1500"),
        ("$1", "€2", "both $ and €"),
        ("5%", "0.05", "with % and without"),
        ("0.05", "5%", "with % and without"),
    ] {
        let error = ending_in(usual, last).unwrap_err();
        assert!(error.contains(words), "{usual} and then {last}: {error}");
    }
}

#[test]
fn a_point_that_was_first_taken_for_a_decimal_one_does_not_leave_floats() {
    let rows = "1.500\t2,5\n-1.500\t2,5\n".repeat(50);
    assert_eq!(sum_of(&format!("amount\tb\n{rows}0,10\t2,5\n0,20\t2,5\n")), Ok(0.3f64.to_bits()));
    for cells in [["1.500", "2,500", "1 000"], ["1 000", "1.500", "2,500"]] {
        let error = sum_of(&format!("k;amount\nx;{}\n", cells.join("\nx;"))).unwrap_err();
        assert!(error.contains("decimal mark"), "{error}");
    }
}

#[test]
fn a_filter_types_a_mixed_column_by_just_the_rows_that_it_leaves() {
    let (folder, gpu) = (TempDir::new().unwrap(), &devices()[0]);
    let others = ["1.5", "$1", "€1", "oops"].map(|cell| format!("y,{cell}\n{}", "y,\n".repeat(30))).concat();
    let path = write(&folder, "t.csv", format!("k,amount\nx,0.10\nx,0.20\n{others}"));
    for gpu in [gpu.clone(), streaming(gpu, 4)] {
        let table = formats::open_table(&gpu, &path, &TableOptions::new()).unwrap();
        let kept = table.filter(Expr::column("k").eq("x")).unwrap();
        let total = kept.reduce(&gpu, Reduction::Sum, &Scope::new().columns(["amount"])).unwrap();
        assert_eq!(amounts_of(&gpu, &total).unwrap(), [0.3]);
    }
}

#[test]
fn a_negative_zero_among_cents_keeps_its_sign_if_the_column_has_floats() {
    let (folder, gpu) = (TempDir::new().unwrap(), &devices()[0]);
    let path = write(&folder, "t.csv", format!("amount\n{}0.5\n", "-0.00\n".repeat(50)));
    for gpu in [gpu.clone(), streaming(gpu, 4)] {
        let table = formats::open_table(&gpu, &path, &TableOptions::new()).unwrap();
        assert_eq!(amounts_of(&gpu, &table).unwrap()[0].to_bits(), (-0f64).to_bits());
    }
}

#[test]
fn stated_decimals_have_the_mean_and_the_deviation_of_their_digits() {
    // NIST's NumAcc4 is built in this way, so that its mean is 10000000.2 and its deviation 0.1.
    let values = || ["10000000.2"].into_iter().chain(["10000000.1", "10000000.3"].repeat(500));
    let lines = String::from_iter(values().map(|value| format!("{value}\n")));
    let objects = String::from_iter(values().map(|value| format!("{{\"amount\": {value}}}\n")));
    let folder = TempDir::new().unwrap();
    let paths = [write(&folder, "t.csv", format!("amount\n{lines}")), write(&folder, "t.ndjson", objects)];
    for gpu in devices().iter().flat_map(|gpu| [gpu.clone(), streaming(gpu, 64)]) {
        for path in &paths {
            let statistics = |options: &TableOptions| {
                let table = formats::open_table(&gpu, path, options).unwrap();
                [Reduction::Mean, Reduction::Stddev { sample: true }].map(|reduction| {
                    amounts_of(&gpu, &table.reduce(&gpu, reduction, &Scope::new()).unwrap()).unwrap()[0]
                })
            };
            assert_eq!(statistics(&TableOptions::new().types("decimal")), [10000000.2, 0.1]);
            assert_ne!(statistics(&TableOptions::new())[1], 0.1);
        }
    }
}
