//! An outline lists the members that the records of a column may have, to any depth.
//!
//! An outline comes from a schema, or from a pass over JSON. Naming a member gives it an id and a location, which a
//! scan is asked for as it is for a column.

use crate::shape::DType;
use foldhash::HashMap;

/// The most lists and records that may lie within one another.
pub const MOST_DEPTH: usize = 64;
/// Records with more different names than this are maps, such as one from users to their scores. Their names are not
/// kept.
pub const MOST_MEMBERS: usize = 1024;

/// What is known of a column's type without reading it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Declared {
    #[default]
    Nothing,
    NonNumeric,
    /// The column holds numbers of this type. Floats have the type that they are stored in.
    Numbers(DType),
}

impl Declared {
    /// Returns what is known of a column that two files have, given what each declares.
    pub fn and(self, other: Self) -> Self {
        if self == other { self } else { Self::Nothing }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// The members, in order of first appearance.
    members: Vec<Member>,
    places: HashMap<String, usize>,
    /// The index of the member that is likely to be asked for next. Most records have the members of the first record,
    /// in the same order.
    expected: usize,
    pub is_map: bool,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    pub declared: Declared,
    pub outline: Outline,
}

impl Outline {
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&Member> {
        self.places.get(name).map(|&place| &self.members[place])
    }

    /// Returns the member that a path leads to. The path has a name for each level.
    pub fn at(&self, path: &[String]) -> Option<&Member> {
        let (first, rest) = path.split_first()?;
        rest.iter().try_fold(self.get(first)?, |member, name| member.outline.get(name))
    }

    /// Returns the path that a dotted name such as `a.b` stands for. A member whose own name has a point wins over a
    /// nested one.
    pub fn path_of(&self, dotted: &str) -> Option<Vec<String>> {
        let within =
            |(name, rest): (&str, &str)| Some([vec![name.to_owned()], self.get(name)?.outline.path_of(rest)?].concat());
        self.get(dotted).map(|_| vec![dotted.to_owned()]).or_else(|| splits(dotted).find_map(within))
    }

    /// Returns the member that has a name, and first adds it if it is new.
    #[inline]
    pub fn entry(&mut self, name: &str, declared: Declared) -> &mut Member {
        let place = match self.members.get(self.expected) {
            Some(expected) if expected.name == name => self.expected,
            _ => self.places.get(name).copied().unwrap_or_else(|| {
                self.places.insert(name.into(), self.members.len());
                self.members.push(Member { name: name.into(), declared, outline: Self::default() });
                self.members.len() - 1
            }),
        };
        self.expected = if place + 1 == self.members.len() { 0 } else { place + 1 };
        &mut self.members[place]
    }

    /// Turns the outline into that of a map if it has more than [`MOST_MEMBERS`] members. This is for records that no
    /// schema describes.
    pub fn limit(&mut self) {
        if self.members.len() > MOST_MEMBERS {
            *self = Self::of_map();
        }
    }

    /// Applies [`Self::limit`] to the records within this one, to any depth. It visits only those that `merged` has,
    /// which is an outline that was just merged in.
    pub fn limit_members(&mut self, merged: &Self) {
        for member in merged.members.iter().filter(|member| !member.outline.is_empty()) {
            let Some(&place) = self.places.get(&member.name) else { continue };
            self.members[place].outline.limit();
            self.members[place].outline.limit_members(&member.outline);
        }
    }

    fn of_map() -> Self {
        Self { is_map: true, ..Self::default() }
    }

    /// Adds the members that other records have.
    pub fn merge(&mut self, other: &Self) {
        if self.is_map || other.is_map {
            return *self = Self::of_map();
        }
        for member in &other.members {
            let own = self.entry(&member.name, member.declared);
            own.declared = own.declared.and(member.declared);
            own.outline.merge(&member.outline);
        }
    }
}

/// Returns each way to cut a name at a point, starting with the longest first part.
pub fn splits(dotted: &str) -> impl Iterator<Item = (&str, &str)> {
    dotted.rmatch_indices('.').map(|(at, _)| (&dotted[..at], &dotted[at + 1..]))
}
