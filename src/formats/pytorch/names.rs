//! Names the objects in nested dicts and lists, by their keys and places joined with points.

use super::pickle::{Id, Object, Pickle};

const MOST_DEPTH: usize = 64;
/// The limit on the total bytes of the names, with one more counted for each. A list may hold another many times over,
/// so a small pickle can stand for any number of names.
const MOST_NAME_BYTES: usize = 32 << 20;
const MOST_LEAVES: usize = 1 << 18;

/// The classes whose objects are dicts even when they are empty.
const DICTS: [&str; 2] = ["collections.OrderedDict", "collections.defaultdict"];
/// The functions that protocol 2 writes bytes with.
const BYTES: [&str; 2] = ["_codecs.encode", "__builtin__.bytes"];

/// An object that is not a container, nor a plain number or text.
pub struct Leaf {
    pub name: String,
    pub object: Id,
}

struct Walk<'a> {
    pickle: &'a Pickle<'a>,
    /// The name of the object at hand.
    name: String,
    name_bytes: usize,
    leaves: Vec<Leaf>,
}

/// Returns the leaves of a pickle, in the order in which they were saved.
pub fn leaves(pickle: &Pickle) -> Result<Vec<Leaf>, String> {
    let mut walk = Walk { pickle, name: String::new(), name_bytes: 0, leaves: Vec::new() };
    walk.visit(pickle.root, 0).map(|()| walk.leaves)
}

impl Walk<'_> {
    fn visit(&mut self, object: Id, depth: usize) -> Result<(), String> {
        let pickle = self.pickle;
        if depth > MOST_DEPTH {
            return Err(format!("its dicts and lists are nested more than {MOST_DEPTH} deep, or contain themselves"));
        }
        let is_one_of =
            |names: &[&str], callable: Id| pickle.global(callable).is_some_and(|name| names.contains(&&*name));
        let entries = match pickle.get(object) {
            Object::None | Object::Bool(_) | Object::Int(_) | Object::Text(_) | Object::Plain => return Ok(()),
            Object::Call(call) if is_one_of(&BYTES, call.callable) => return Ok(()),
            Object::Sequence(items) => {
                return items
                    .iter()
                    .enumerate()
                    .try_for_each(|(place, &item)| self.enter(place.to_string().as_bytes(), item, depth));
            }
            Object::Dict(entries) => entries,
            Object::Call(call) if !call.entries.is_empty() || is_one_of(&DICTS, call.callable) => &call.entries,
            Object::Call(_) | Object::Global(..) | Object::Persistent(_) => return self.add_leaf(object),
        };
        entries.as_chunks().0.iter().enumerate().try_for_each(|(place, &[key, value])| match pickle.get(key) {
            Object::Text(text) => self.enter(text, value, depth),
            Object::Int(int) => self.enter(int.to_string().as_bytes(), value, depth),
            _ => self.enter(place.to_string().as_bytes(), value, depth),
        })
    }

    fn enter(&mut self, key: &[u8], object: Id, depth: usize) -> Result<(), String> {
        self.spend(key.len() + 1)?;
        let outer_len = self.name.len();
        self.name.push_str(if depth > 0 { "." } else { "" });
        self.name.push_str(&String::from_utf8_lossy(key));
        self.visit(object, depth + 1)?;
        self.name.truncate(outer_len);
        Ok(())
    }

    fn add_leaf(&mut self, object: Id) -> Result<(), String> {
        self.spend(self.name.len())?;
        if self.leaves.len() == MOST_LEAVES {
            return Err(format!("it has more than {MOST_LEAVES} tensors and other objects, which is the limit"));
        }
        self.leaves.push(Leaf { name: self.name.clone(), object });
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.name_bytes += bytes;
        if self.name_bytes > MOST_NAME_BYTES {
            return Err(format!(
                "the names of its values would take more than {} MiB, which is the limit",
                MOST_NAME_BYTES >> 20
            ));
        }
        Ok(())
    }
}
