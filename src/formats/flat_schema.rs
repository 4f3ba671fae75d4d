//! An Arrow schema in which each member of a record is a column of its own, so that one can be read without the others.
//!
//! A batch stores the buffers of a record's nulls, and then those of each member. A record without members, followed by
//! those members as columns, has just the same buffers. So a batch can be read with the flat schema.

use crate::columnar::{Chunk, Location};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Fields, Schema, SchemaRef};
use std::collections::HashMap;
use std::sync::Arc;

pub struct FlatSchema {
    pub schema: SchemaRef,
    /// The nodes of the top-level columns. A node is an index into the flat schema.
    roots: Vec<usize>,
    /// For each node that is a record, the nodes of its members.
    members: HashMap<usize, Vec<usize>>,
}

pub struct Projection {
    /// The nodes that must be read, in order.
    pub nodes: Vec<usize>,
    /// The result of [`FlatSchema::route`] for each wanted location.
    routes: Vec<(Vec<usize>, Vec<String>)>,
}

fn flatten(fields: &Fields, flat: &mut Vec<Field>, members: &mut HashMap<usize, Vec<usize>>) -> Vec<usize> {
    let mut add = |field: &Field| {
        let node = flat.len();
        // A member has nulls wherever its record does, whatever its own field says.
        flat.push(field.clone().with_nullable(true));
        if let DataType::Struct(own) = field.data_type() {
            flat[node].set_data_type(DataType::Struct(Fields::empty()));
            let nodes = flatten(own, flat, members);
            members.insert(node, nodes);
        }
        node
    };
    fields.iter().map(|field| add(field)).collect()
}

impl FlatSchema {
    pub fn of(schema: &Schema) -> Self {
        let (mut flat, mut members) = (Vec::new(), HashMap::new());
        let roots = flatten(schema.fields(), &mut flat, &mut members);
        Self { schema: Arc::new(Schema::new(flat)), roots, members }
    }

    /// Returns the last node that lies within `node`, or `node` itself if it has no members.
    fn last_within(&self, node: usize) -> usize {
        self.members.get(&node).and_then(|own| own.last()).map_or(node, |&last| self.last_within(last))
    }

    /// Follows a location from its column down through records. Returns the nodes on the way, and the names of the path
    /// that are left where the records end. Both are empty if a record lacks one of the names.
    fn route(&self, Location { field, mut path }: Location) -> (Vec<usize>, Vec<String>) {
        let mut nodes = vec![self.roots[field]];
        while let (Some(members), Some(name)) = (self.members.get(&nodes[nodes.len() - 1]), path.first()) {
            let Some(&member) = members.iter().find(|&&member| self.schema.field(member).name() == name) else {
                return Default::default();
            };
            nodes.push(member);
            path.remove(0);
        }
        (nodes, path)
    }

    pub fn projection(&self, locations: impl Iterator<Item = Location>) -> Projection {
        let routes = Vec::from_iter(locations.map(|location| self.route(location)));
        let within =
            routes.iter().filter_map(|(nodes, _)| nodes.last()).flat_map(|&last| last..=self.last_within(last));
        let mut nodes = Vec::from_iter(routes.iter().flat_map(|(nodes, _)| nodes).copied().chain(within));
        nodes.sort_unstable();
        nodes.dedup();
        Projection { nodes, routes }
    }

    /// Returns the cells at each location, from a batch that has the projection's nodes.
    pub fn chunks(&self, projection: &Projection, batch: &RecordBatch) -> Vec<Chunk> {
        let array = |node: usize| batch.column(projection.nodes.partition_point(|&own| own < node));
        let chunk = |(nodes, rest): &(Vec<usize>, Vec<String>)| {
            let Some((&last, above)) = nodes.split_last() else { return Chunk::missing(batch.num_rows()) };
            let whole = self.chunk(last, &array);
            above.iter().fold(whole, |chunk, &record| chunk.within_records(array(record).nulls())).at(rest)
        };
        projection.routes.iter().map(chunk).collect()
    }

    fn chunk<'a>(&self, node: usize, array: &dyn Fn(usize) -> &'a ArrayRef) -> Chunk {
        let Some(members) = self.members.get(&node) else {
            return Chunk::of_arrow(array(node), self.schema.field(node));
        };
        let members =
            members.iter().map(|&member| (self.schema.field(member).name().clone(), self.chunk(member, array)));
        Chunk::of_records(array(node).len(), array(node).nulls(), members)
    }
}
