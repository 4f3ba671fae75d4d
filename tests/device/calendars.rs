//! Dates keep their kind through files, and fall into the buckets that a walk along the wall clock finds.

use crate::arrays::devices;
use crate::data::Random;
use crate::table_files::parquet;
use crate::tables::{streaming, write};
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::*;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use nu_plugin_gpu::formats::{self, TableOptions};
use nu_plugin_gpu::gpu::Gpu;
use nu_plugin_gpu::reduction::Reduction;
use nu_plugin_gpu::table::{Expr, Interval, Scope, Table};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tempfile::TempDir;

fn opened(gpu: &Gpu, folder: &TempDir, batch: &RecordBatch) -> Table {
    formats::open_table(gpu, write(folder, "t.parquet", parquet(batch, 16)), &TableOptions::default()).unwrap()
}

#[test]
fn each_kind_of_date_is_saved_as_what_it_was() {
    let ticks = || vec![Some(-86_400_001), None, Some(1_740_785_400_000)];
    let in_microseconds =
        |factor: i64| TimestampMicrosecondArray::from_iter(ticks().into_iter().map(|own| Some(own? * factor)));
    let days: ArrayRef = Arc::new(Date32Array::from(vec![Some(-25_567), None, Some(2_932_896)]));
    let mut kinds = vec![(days.clone(), days)];
    for zone in [None, Some("UTC"), Some("+05:45"), Some("Europe/Berlin")] {
        let saved = |factor| Arc::new(in_microseconds(factor).with_timezone_opt(zone)) as ArrayRef;
        let fine: ArrayRef = Arc::new(TimestampNanosecondArray::from(ticks()).with_timezone_opt(zone));
        let round = TimestampNanosecondArray::from_iter(in_microseconds(1000).iter());
        kinds.extend([
            (Arc::new(TimestampMillisecondArray::from(ticks()).with_timezone_opt(zone)) as ArrayRef, saved(1000)),
            (saved(1), saved(1)),
            (Arc::new(round.with_timezone_opt(zone)), saved(1)),
            (fine.clone(), fine),
        ]);
    }
    let folder = TempDir::new().unwrap();
    for (gpu, (given, expected)) in [devices().remove(0), streaming(&devices()[0], 20)]
        .iter()
        .flat_map(|gpu| kinds.iter().map(move |kind| (gpu, kind)))
    {
        let table = opened(gpu, &folder, &RecordBatch::try_from_iter([("t", given.clone())]).unwrap());
        let filled =
            table.filter(Expr::column("t").ne(Expr::null()).or(true)).unwrap().shift(gpu, 0, &Scope::new()).unwrap();
        for table in [&table, &filled] {
            let path = folder.path().join("saved.parquet");
            formats::save_table(gpu, table, &path, true).unwrap();
            let saved =
                ParquetRecordBatchReader::try_new(File::open(&path).unwrap(), 3).unwrap().next().unwrap().unwrap();
            assert_eq!(saved.column(0), expected, "{}", given.data_type());
            let again = formats::open_table(gpu, &path, &TableOptions::default()).unwrap();
            assert_eq!(again.to_batch(gpu).unwrap().column(0), expected);
        }
        let earliest = table.reduce(gpu, Reduction::Min, &Scope::new()).unwrap().to_batch(gpu).unwrap();
        assert_eq!(earliest.column(0), &expected.slice(0, 1));
    }
}

#[test]
fn a_window_on_a_column_of_dates() {
    let (gpu, days) = (&devices()[0], Arc::new(Date32Array::from(vec![-1, 0, 2])) as ArrayRef);
    let batch = RecordBatch::try_from_iter([
        ("n", Arc::new(Int64Array::from(vec![1, 20, 300])) as ArrayRef),
        ("day", days.clone()),
    ])
    .unwrap();
    let table = Table::from_batches(gpu, &batch.schema(), [batch]).unwrap();
    let sums = table
        .window_on(gpu, Reduction::Sum, Duration::from_hours(49), "day", &Scope::new())
        .unwrap()
        .to_batch(gpu)
        .unwrap();
    assert_eq!(sums.columns(), [days, Arc::new(Int64Array::from(vec![1, 21, 320]))]);
}

#[test]
fn text_in_a_format_becomes_instants_in_a_zone() {
    let (gpu, text) = (&devices()[0], Arc::new(StringArray::from(vec!["01|01|1970 02:00 +0100"])) as ArrayRef);
    let batch = RecordBatch::try_from_iter([("t", text)]).unwrap();
    let dates = Expr::column("t").to_date("%d|%m|%Y %R %z").unwrap().to_timezone("Asia/Tokyo").unwrap();
    let table = Table::from_batches(gpu, &batch.schema(), [batch]).unwrap().update("t", dates).unwrap();
    let expected: ArrayRef = Arc::new(TimestampMicrosecondArray::from(vec![3_600_000_000]).with_timezone("Asia/Tokyo"));
    assert_eq!(table.to_batch(gpu).unwrap().column(0), &expected);
}

/// Every cell counts the same seconds, so a thread may find no new key in the file that brings the other clock.
#[test]
fn dates_on_two_clocks_are_refused_wherever_they_meet() {
    let folder = TempDir::new().unwrap();
    let [utc, wall, berlin] =
        [("utc", Some("UTC")), ("wall", None), ("berlin", Some("Europe/Berlin"))].map(|(name, zone)| {
            let dates: ArrayRef = Arc::new(TimestampMicrosecondArray::from(vec![0; 100]).with_timezone_opt(zone));
            let batch = RecordBatch::try_from_iter([("t", dates), ("n", Arc::new(Int64Array::from(vec![1; 100])))]);
            write(&folder, &format!("{name}.parquet"), parquet(&batch.unwrap(), 16))
        });
    for gpu in &[devices().remove(0), streaming(&devices()[0], 20)] {
        let outcomes = |paths: &[&PathBuf]| {
            let table = formats::open_tables(gpu, paths, &TableOptions::default()).unwrap();
            [
                table.reduce(gpu, Reduction::Sum, &Scope::new().by(["t"])).map(drop),
                table.reduce(gpu, Reduction::Min, &Scope::new()).map(drop),
                table.count_distinct(gpu, &Scope::new()).map(drop),
                table.to_batch(gpu).map(drop),
            ]
        };
        for outcome in [outcomes(&[&utc, &wall, &berlin]), outcomes(&[&berlin, &utc, &wall])].into_iter().flatten() {
            let error = outcome.unwrap_err().to_string();
            assert!(error.contains("`t`") && error.contains("no one clock"), "{error}");
        }
        [outcomes(&[&utc, &wall]), outcomes(&[&utc, &berlin])].into_iter().flatten().for_each(Result::unwrap);
    }
}

/// Each with an instant at which its clock changed.
const CHANGES: [(&str, &str); 9] = [
    ("America/Sao_Paulo", "2017-10-15T03:00Z"),
    ("America/Sao_Paulo", "2018-02-18T02:00Z"),
    ("Europe/Berlin", "2025-10-26T01:00Z"),
    ("Europe/Berlin", "1945-05-24T00:00Z"),
    ("Australia/Lord_Howe", "2025-10-04T15:30Z"),
    ("Australia/Lord_Howe", "2025-04-05T15:00Z"),
    ("Pacific/Apia", "2011-12-30T10:00Z"),
    ("Asia/Kathmandu", "1985-12-31T18:30Z"),
    ("America/New_York", "1968-04-28T07:00Z"),
];
/// Every offset and step here is a multiple of this many seconds.
const GRAIN: i64 = 900;

/// The instant at which a bucket began, by a walk back from one within it.
fn start_of_bucket(zone: &TimeZone, step: i64, second: i64) -> i64 {
    let wall = |second: i64| second + i64::from(zone.to_offset(Timestamp::from_second(second).unwrap()).seconds());
    let mut start = second - second.rem_euclid(GRAIN);
    while wall(start) % step != 0 && wall(start - GRAIN).div_euclid(step) == wall(start).div_euclid(step) {
        start -= GRAIN;
    }
    start
}

/// The first day of a day's bucket.
fn first_day(interval: Interval, day: Date) -> Date {
    match interval {
        Interval::DAY => day,
        Interval::WEEK => day - day.weekday().to_monday_zero_offset().days(),
        Interval::MONTH => day.first_of_month(),
        Interval::QUARTER => day.first_of_month() - ((day.month() - 1) % 3).months(),
        _ => day.first_of_year(),
    }
}

#[test]
fn buckets_follow_the_wall_clock() {
    let (mut random, folder) = (Random(1), TempDir::new().unwrap());
    let gpus = [devices().remove(0), streaming(&devices()[0], 20)];
    for round in 0..180 {
        let ((name, change), gpu) = (CHANGES[round % CHANGES.len()], &random.pick(&gpus));
        let (zone, change) = (TimeZone::get(name).unwrap(), change.parse::<Timestamp>().unwrap().as_second());
        let step = (random.below(2) == 0).then(|| GRAIN * random.pick(&[1, 2, 4, 8, 12, 24, 48]));
        let of_days = random.pick(&[Interval::DAY, Interval::WEEK, Interval::MONTH, Interval::QUARTER, Interval::YEAR]);
        let reach = random.pick(&[3 * 3600, 2 * 86_400, if step.is_some() { 86_400 } else { 800 * 86_400 }]);
        let seconds =
            Vec::from_iter((0..1 + random.index(60)).map(|_| change - reach + random.below(2 * reach as u64) as i64));

        // The zone is the column's, or else the interval's.
        let (mut interval, is_own) =
            (step.map_or(of_days, |step| Duration::from_secs(step as u64).into()), random.below(2) == 0);
        if !is_own {
            interval = interval.timezone(name).unwrap();
        }
        let instants = TimestampMillisecondArray::from_iter_values(seconds.iter().map(|second| second * 1000 + 999));
        let instants: ArrayRef = Arc::new(instants.with_timezone(if is_own { name } else { "Asia/Tokyo" }));
        let table = opened(gpu, &folder, &RecordBatch::try_from_iter([("t", instants)]).unwrap());

        let day = |second: i64| zone.to_datetime(Timestamp::from_second(second).unwrap()).date();
        let number = |day: Date| i64::from((day - jiff::civil::date(1970, 1, 1)).get_days());
        let bucket = |second: i64| {
            step.map_or_else(|| number(first_day(of_days, day(second))), |step| start_of_bucket(&zone, step, second))
        };
        let starts = Vec::from_iter(seconds.iter().map(|&second| bucket(second)));
        let (first, last) = (*starts.iter().min().unwrap(), *starts.iter().max().unwrap());
        let all: Vec<i64> = match step {
            Some(_) => (first..=last).step_by(GRAIN as usize).map(bucket).collect(),
            None => (first..=last)
                .map(|days| number(first_day(of_days, jiff::civil::date(1970, 1, 1) + days.days())))
                .collect(),
        };
        let mut expected = BTreeMap::from_iter(all.into_iter().map(|start| (start, 0)));
        starts.iter().for_each(|start| *expected.get_mut(start).unwrap() += 1);

        let found = |dates: &ArrayRef| -> Vec<i64> {
            let Some(instants) = dates.as_primitive_opt::<TimestampMicrosecondType>() else {
                return dates.as_primitive::<Date32Type>().values().iter().map(|&days| days.into()).collect();
            };
            assert_eq!((instants.timezone(), step.is_some()), (Some(name), true));
            instants.values().iter().map(|microseconds| microseconds / 1_000_000).collect()
        };
        let floored = table.update("t", Expr::column("t").floor_to(interval).unwrap()).unwrap().to_batch(gpu).unwrap();
        assert_eq!(found(floored.column(0)), starts, "{name}, {interval:?} of {seconds:?}");
        let buckets = table.in_buckets(&["t"], interval).unwrap();
        let counts = buckets.aggregate(gpu, &["t"], [("rows", Expr::rows())]).unwrap().to_batch(gpu).unwrap();
        let counts =
            found(counts.column(0)).into_iter().zip(counts.column(1).as_primitive::<Int64Type>().values().to_vec());
        assert_eq!(Vec::from_iter(counts), Vec::from_iter(expected), "{name}, {interval:?} of {seconds:?}");
    }
}
