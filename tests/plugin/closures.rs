//! Random closures from all that compiles, with the shell's own `insert` and `where` as the oracle.
//!
//! The cells and the forms are chosen so that the differences which the manual lists cannot show, but for the first: where the
//! shell fails for a missing cell, the result is missing.

use crate::shell::Shell;
use serde_json::Value;

const TABLE: &str = "[[i j x y s t b c d];
    [3 2 1.5 0.25 alpha a true false 90sec] [-7 0 -2.25 0.0 'Beta Max' eta false false -3sec] [0 -3 0.0 4.0 ' pad ' p true true 0sec]
    [12 5 100.5 -0.5 'ünï-x' '-' false true 7min] [1 1 2.0 2.0 a alpha true true 1ns] [-1 4 -0.75 3.0 'a-b-a' b false false 1hr]
    [null 2 0.5 1.0 beta a true null 5sec] [4 null null 2.5 alpha null null true null] [5 3 3.0 null null x false false 2sec]
    [null null null null null null null null null]]";

/// What a part of a closure gives.
#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Int,
    /// A float with few bits, of which the shell's sums, comparisons and rounding are exact too.
    Short,
    Float,
    Bool,
    Text,
    Duration,
}

use Sort::*;

/// In a form, `I`, `S`, `F`, `B`, `T` and `D` after a `@` stand for parts of each sort, and `@*` for one of the form's own.
const ANY_SORT: &[&str] = &[
    "if @B { @* } else { @* }",
    "if @B { @* } else if @B { @* } else { @* }",
    "if @B { @* }",
    "match @I { 0 => @*, 1 | 2 => @*, 3..6 if @B => @*, null => @*, _ => @* }",
    "match @T { 'alpha' | 'a' => @*, $other if $other starts-with 'B' => @*, _ => @* }",
    "match @I { -9..<0 => @*, 0..2..12 => @* }",
    "match @B { true => @*, false => @*, _ => @* }",
    "do { let first = @*; let test = @B; if $test { $first } else { @* } }",
    "@* | if @B { $in } else { @* }",
    "do $second @I @*",
    "[@* @*] | reduce {|item, kept| if @B { $item } else { $kept } }",
    "do {|unused, value| $value } 0 @*",
    "[@* @*].1",
    "{kept: @*, other: 1}.kept",
    "@* | default @*",
    "$r.absent? | default @*",
];

const FORMS: &[(Sort, &[&str], &[&str])] = &[
    (
        Int,
        &["$r.i", "$r.j", "$r.I!", "$r.j?", "($r | get i)", "2", "(-3)", "$limit", "$env.MOST", "($few | math sum)"],
        &[
            "@I + @I",
            "@I - @I",
            "@I * @I",
            "@I // @I",
            "@I mod @I",
            "@I ** 2",
            "2 ** @I",
            "@I bit-and @I",
            "@I bit-or @I",
            "@I bit-xor @I",
            "@I bit-shl 2",
            "64 bit-shr @I",
            "@I | math abs",
            "@S | math round",
            "@S | math floor",
            "@S | math ceil",
            "@F | into int",
            "@B | into int",
            "@D | into int",
            "@T | str length",
            "@T | str length --chars",
            "[@I @I @I] | math max",
            "[@I @I] | math min",
            "[@I @I 1] | math sum",
            "$ranks | get -o @T",
            "$few | get -o @I",
            "@I | gpu clip -2 4",
            "@I | into string | into int",
            "@D // 2sec",
        ],
    ),
    (
        Short,
        &["$r.x", "$r.y", "0.5", "(-2.0)"],
        &[
            "@S + @S",
            "@I - @S",
            "@S * @I",
            "@S // 0.5",
            "@I / 4",
            "@S | math abs",
            "@I | into float",
            "[@S @S] | math max",
            "[@S @S @S] | math min",
            "[@S @I @S] | math sum",
            "[@I @S] | math avg",
            "@I | math round --precision 1",
            "@S ** 2",
            "@S mod 2.0 + 1",
        ],
    ),
    (
        Float,
        &["$r.x", "0.1"],
        &[
            "@S / @S",
            "@I / @I",
            "@F + @F",
            "@F * @S",
            "1 - @F",
            "@F | math sqrt",
            "@S ** 3",
            "@S ** 2.0",
            "[@I @I @I] | math avg",
            "@D / @D",
            "@F | gpu abs",
        ],
    ),
    (
        Bool,
        &["$r.b", "$r.c", "true"],
        &[
            "@I < @I",
            "@S >= @I",
            "1 <= @S",
            "@T > @T",
            "@D < 1min",
            "@I == @I",
            "@S != @I",
            "@T == @T",
            "@T != 'alpha'",
            "@B == @B",
            "@I == null",
            "null != @T",
            "@D == @D",
            "not @B",
            "@B and @B",
            "@B or @B",
            "@B xor @B",
            "@I in [1 3 null]",
            "@I not-in $few",
            "@T in [alpha a]",
            "@S in [0.5 2]",
            "@I in [@I 3]",
            "@I in 0..4",
            "@I in 9..6..-9",
            "@I not-in @I..<@I",
            "$few has @I",
            "@T not-has 'a'",
            "@T in @T",
            "@T in $ranks",
            "@T =~ '^a|x$'",
            "@T !~ $r.t",
            "@T starts-with @T",
            "'alpha' not-starts-with @T",
            "@T ends-with 'a'",
            "@T not-ends-with @T",
            "@T | str contains @T",
            "@T | str contains --ignore-case 'BE'",
            "@T | is-empty",
            "@I | is-not-empty",
            "do $is_small @I",
        ],
    ),
    (
        Text,
        &["$r.s", "$r.t", "'a'", "'Al'", "$word"],
        &[
            "@T + @T",
            "'<' + @T",
            "@T ++ @T",
            "$\"(@T)=(@I)\"",
            "$\"($r.x) (@B) (@D)!\"",
            "@T | str lowercase",
            "@T | str uppercase",
            "@T | str trim",
            "@T | str trim --left --char a",
            "@T | str substring 1..2",
            "@T | str substring (-3..)",
            "@T | str substring 0..<@I",
            "@T | str replace 'a' @T",
            "@T | str replace --all @T '_'",
            "@T | str replace --regex --all '([a-e])' '<$1>'",
            "(@I | into string) + 'th'",
            "($r.y | into string) + '%'",
            "@B | into string",
            "$names | get -o @T",
        ],
    ),
    (
        Duration,
        &["$r.d", "2sec"],
        &[
            "@D + @D",
            "@D * @I",
            "@S * @D",
            "@D / @I",
            "@D / 0.25",
            "@D | math abs",
            "[@D @D] | math sum",
            "[@D @D] | math avg",
        ],
    ),
];

/// They can make a value of a missing one, so that a row for which the shell fails may have any result.
const ABSORBING: &[&str] = &[
    " and ", " or ", "default", "empty", "==", "!=", " in ", "not-in", " has ", "match", "$\"", "math min", "do $",
    "do {|", "let ", "].1", ".kept", "$in", "..<",
];

const SETUP: &str = r#"
$env.MOST = 9
let limit = 4; let few = [2 5 -1]; let word = 'eta'; let ranks = {alpha: 1, a: 20, p: null}; let names = {a: Ant, alpha: First}
let second = {|first, second| $second }; let is_small = {|n| $n < $limit }
let held = $table | gpu upload
def trial [closure: closure, is_condition: bool] {
    let theirs = $table | each {|row| try { [($row | insert result $closure).result] | to nuon } catch { 'fails' } }
    let of_rows = {|rows| try { $held | gpu take $rows | gpu insert result $closure | gpu download | each { [$in.result] | to nuon } } catch {|e| [$"fails: ($e.msg)"] } }
    let fine = $theirs | enumerate | where item != fails | get index
    let together = if ($fine | is-empty) { [] } else { do $of_rows $fine }
    let alone = $theirs | enumerate | where item == fails | each {|row| do $of_rows [$row.index] | first }
    let keeps_the_same = not $is_condition or ($fine | is-empty) or ($together.0 starts-with fails) or (
        ($table | select ...$fine | where $closure | to nuon) == ($held | gpu take $fine | gpu where $closure | gpu download | to nuon))
    {theirs: $theirs, together: $together, alone: $alone, keeps_the_same: $keeps_the_same} | to json --raw | print
}"#;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    fn part(&mut self, sort: Sort, depth: usize) -> String {
        let (_, leaves, forms) = FORMS.iter().find(|own| own.0 == sort).unwrap();
        match self.below(if depth == 0 { 1 } else { 6 }) {
            // Most leaves are columns.
            0 => leaves[self.below(leaves.len()).min(self.below(leaves.len()))].into(),
            1 => self.any_of(ANY_SORT, sort, depth),
            _ => self.any_of(forms, sort, depth),
        }
    }

    fn any_of(&mut self, forms: &[&str], sort: Sort, depth: usize) -> String {
        let form = forms[self.below(forms.len())];
        // The parser would refuse some of these for the types that it gives them, which `do` hides.
        let is_mistyped = forms == ANY_SORT || form.contains(" | ");
        let part = self.filled(form, sort, depth);
        if is_mistyped { format!("(do {{ {part} }})") } else { part }
    }

    fn filled(&mut self, form: &str, own: Sort, depth: usize) -> String {
        let mut pieces = form.split('@');
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let sort = "ISFBTD".find(&piece[..1]).map_or(own, |place| [Int, Short, Float, Bool, Text, Duration][place]);
            text += &(self.part(sort, depth - 1) + &piece[1..]);
        }
        format!("({text})")
    }
}

#[test]
fn a_closure_gives_what_the_shell_gives_for_each_row() {
    let mut random = Random(27);
    let every_form =
        FORMS.iter().flat_map(|&(sort, _, forms)| forms.iter().chain(ANY_SORT).map(move |&form| (sort, form)));
    let rounds = every_form.flat_map(|(sort, form)| [1, 2, 3].map(|depth| (sort, form, depth)));
    let closures = Vec::from_iter(rounds.map(|(sort, form, depth)| (sort, random.filled(form, sort, depth))));
    let trials = closures.iter().map(|(sort, body)| format!("trial {{|r| {body} }} {}\n", *sort == Bool));
    let output = Shell::new().run(&format!("let table = {TABLE}\n{SETUP}\n{}", String::from_iter(trials)));
    assert_eq!(output.lines().count(), closures.len());

    let (mut faults, mut compared, mut failed) = (String::new(), 0, 0);
    for ((_, body), line) in closures.iter().zip(output.lines()) {
        let found: Value = line.parse().unwrap();
        // An exact sum, a remainder or a choice of ints has no negative zero.
        let cells = |name: &str| {
            Vec::from_iter(
                found[name].as_array().unwrap().iter().map(|cell| cell.as_str().unwrap().replace("[-0.0]", "[0.0]")),
            )
        };
        let (theirs, mut together, mut alone) =
            (cells("theirs"), cells("together").into_iter(), cells("alone").into_iter());
        let may_absorb = ABSORBING.iter().any(|form| body.contains(form));
        let may_be_missing =
            body.contains("absent") || body.contains("get -o") || body.contains("match") || body.contains("if ");
        for (row, expected) in theirs.iter().enumerate() {
            let (fails, has_missing) = (expected == "fails", row >= 6 || may_be_missing);
            let ours = if fails { alone.next() } else { together.next() }.unwrap_or_default();
            let is_right = if fails {
                ours.starts_with("fails") || has_missing && (may_absorb || ours == "[null]")
            } else {
                ours == *expected
            };
            (compared, failed) =
                (compared + usize::from(!fails), failed + usize::from(fails && ours.starts_with("fails")));
            if !is_right || found["keeps_the_same"] != true {
                faults += &format!("{body}\n  row {row}: {ours} for {expected}\n");
                break;
            }
        }
    }
    assert!(faults.is_empty(), "\n{faults}");
    assert!(
        compared > 5 * closures.len() && failed > 100,
        "{compared} cells were compared, and {failed} failed on both sides"
    );
}
