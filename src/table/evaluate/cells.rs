//! Applies a [`CellFunction`] to each row.

use super::text::text_of;
use crate::columnar::{Cell, Chunk, ColumnType, Meaning};
use crate::error::Result;
use crate::table::cell_function::{Answer, CellFunction, Gives, Takes};
use crate::table::program::Text;
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{BooleanArray, DictionaryArray, Int32Array, Int64Array, StringViewArray, UInt64Array};
use std::borrow::Cow;

/// Applies a function to each row of its inputs. Any input may be a single value.
pub fn apply(function: &CellFunction, inputs: &[Chunk], readings: &[(Text, ColumnType)]) -> Result<Chunk> {
    let inputs = Vec::from_iter(inputs.iter().map(Chunk::as_it_came));
    let rows = inputs.iter().map(|input| input.len()).max().unwrap_or(1);
    let varying = Vec::from_iter(inputs.iter().filter(|input| input.len() > 1));
    let coded = if let [only] = varying[..] { only.array.as_dictionary_opt::<Int32Type>() } else { None };
    let Some(coded) = coded.filter(|coded| coded.values().len() < rows) else {
        return answers(function, &inputs, readings, 0..rows);
    };

    // Each entry of a dictionary is answered once, by the first row that has it. The last place is that of a missing
    // cell.
    let (mut firsts, mut answer_of) = (Vec::new(), vec![None; coded.values().len() + 1]);
    let places = coded.keys().iter().enumerate().map(|(row, code)| {
        *answer_of[code.map_or(coded.values().len(), |code| code as usize)].get_or_insert_with(|| {
            firsts.push(row);
            firsts.len() as i32 - 1
        })
    });
    let places = Vec::from_iter(places);
    let distinct = answers(function, &inputs, readings, firsts.into_iter())?;
    if function.gives != Gives::Text {
        return Ok(distinct.take(&UInt64Array::from_iter_values(places.into_iter().map(|place| place as u64))));
    }
    let codes = places.into_iter().map(|place| distinct.array.is_valid(place as usize).then_some(place));
    Ok(Chunk::new(DictionaryArray::new(Int32Array::from_iter(codes), distinct.array.clone()), Meaning::Text))
}

fn answers(
    function: &CellFunction,
    inputs: &[&Chunk],
    readings: &[(Text, ColumnType)],
    rows: impl Iterator<Item = usize>,
) -> Result<Chunk> {
    let mut texts = Vec::new();
    let mut answer = |row: usize| {
        let cell = |input: usize| inputs[input].get(row % inputs[input].len());
        texts.clear();
        for (input, &(how, _)) in readings.iter().enumerate() {
            texts.push(match (function.takes(input), cell(input)) {
                (Takes::Shown, _) => None,
                // Among words, an empty field downloads as text too.
                (Takes::Text, Cell::Spelled("", _)) if !how.is_among_numbers => Some(Cow::Borrowed("")),
                (Takes::Text, cell) if let Some(text) = text_of(cell, how)? => Some(text),
                (Takes::Text, _) => return Ok(Answer::Missing),
            });
        }
        let shown = |input: usize| readings[input].1.show(cell(input));
        let argument = |input: usize| texts[input].as_deref().map_or_else(|| shown(input), Cell::Text);
        if inputs.len() == 1 {
            (function.apply)(&[argument(0)])
        } else {
            (function.apply)(&Vec::from_iter((0..inputs.len()).map(argument)))
        }
    };
    let all = rows.map(&mut answer).collect::<Result<Vec<Answer>>>()?;
    Ok(match function.gives {
        Gives::Text => {
            let texts = all.iter().map(|answer| if let Answer::Text(text) = answer { Some(text) } else { None });
            Chunk::new(StringViewArray::from_iter(texts), Meaning::Text)
        }
        Gives::Int => {
            let ints = all.iter().map(|answer| if let &Answer::Int(int) = answer { Some(int) } else { None });
            Chunk::new(Int64Array::from_iter(ints), Meaning::Ints(None))
        }
        Gives::Bool => {
            let bools = all.iter().map(|answer| if let &Answer::Bool(holds) = answer { Some(holds) } else { None });
            Chunk::new(BooleanArray::from_iter(bools), Meaning::Bools)
        }
    })
}
