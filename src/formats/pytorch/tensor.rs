//! Recognises the calls by which PyTorch would rebuild a dense tensor, and checks their arguments.

use super::pickle::{Id, Object, Pickle};
use super::signs::Flips;
use crate::shape::{DType, Layout, MAX_ELEMENTS, MAX_RANK, element_count};

/// The limit on the calls round a tensor, which may be wrapped as a parameter, and as a class with attributes.
const MOST_WRAPPERS: usize = 4;
/// The limit on the key of a storage. PyTorch's own keys are short numbers.
const MOST_KEY_BYTES: usize = 200;

/// The classes of typed storages. Newer types have none, and are named beside a storage of bytes.
const STORAGES: [(&str, DType); 14] = [
    ("torch.BoolStorage", DType::Bool),
    ("torch.CharStorage", DType::Int8),
    ("torch.ShortStorage", DType::Int16),
    ("torch.IntStorage", DType::Int32),
    ("torch.LongStorage", DType::Int64),
    ("torch.ByteStorage", DType::Uint8),
    ("torch.HalfStorage", DType::Float16),
    ("torch.BFloat16Storage", DType::Bfloat16),
    ("torch.FloatStorage", DType::Float32),
    ("torch.DoubleStorage", DType::Float64),
    ("torch.ComplexFloatStorage", DType::Complex64),
    ("torch.ComplexDoubleStorage", DType::Complex128),
    ("torch.storage.UntypedStorage", DType::Uint8),
    ("torch.UntypedStorage", DType::Uint8),
];

/// A view that lies within its storage.
pub struct Tensor {
    /// The name of the storage's record.
    pub storage: String,
    pub storage_bytes: u64,
    pub dtype: DType,
    /// The element of the storage at which the tensor's layout starts.
    pub offset: usize,
    pub layout: Layout,
    pub flips: Flips,
}

const MALFORMED: &str = "it is not described as PyTorch describes a tensor";

/// Reads an object as a tensor. The inner error is the name of the class or type of an object that is not a tensor
/// which can be read. The outer error says that a tensor is damaged.
pub fn read(pickle: &Pickle, object: Id) -> Result<Result<Tensor, String>, String> {
    let (mut call, mut wrappers) = (call_of(pickle, object), 0..MOST_WRAPPERS);
    while let (Some((function, arguments)), Some(_)) = (&call, wrappers.next()) {
        call = match (function.strip_prefix("torch._"), *arguments) {
            (Some("utils._rebuild_parameter" | "utils._rebuild_parameter_with_state"), &[data, ..]) => {
                call_of(pickle, data)
            }
            (Some("tensor._rebuild_from_type_v2"), &[function, class, arguments, _]) => match pickle.global(class) {
                // A subclass may give its elements another meaning.
                Some(class) if class != "torch.Tensor" && class != "torch.nn.parameter.Parameter" => {
                    return Ok(Err(class));
                }
                _ => pickle.global(function).zip(pickle.items(arguments)),
            },
            (Some("utils._rebuild_tensor_v3"), &[storage, offset, shape, strides, _, _, dtype, ref notes @ ..]) => {
                let name = pickle.global(dtype).ok_or(MALFORMED)?;
                return match DType::ALL.iter().find(|dtype| name.strip_prefix("torch.") == Some(dtype.name())) {
                    Some(&dtype) => dense(pickle, [storage, offset, shape, strides], Some(dtype), notes.first()),
                    None => Ok(Err(name)),
                };
            }
            (
                Some("utils._rebuild_tensor" | "utils._rebuild_tensor_v2"),
                &[storage, offset, shape, strides, ref rest @ ..],
            ) => {
                return dense(pickle, [storage, offset, shape, strides], None, rest.get(2));
            }
            _ => return Ok(Err(function.clone())),
        };
    }
    let class = if let Object::Call(call) = pickle.get(object) { call.callable } else { object };
    Ok(Err(pickle.global(class).unwrap_or("Python object".into())))
}

/// Returns the name and the arguments of a call whose result has been left as it was.
fn call_of<'a>(pickle: &'a Pickle, object: Id) -> Option<(String, &'a [Id])> {
    let Object::Call(call) = pickle.get(object) else { return None };
    pickle.global(call.callable).zip(pickle.items(call.arguments)).filter(|_| !call.has_state)
}

fn count(pickle: &Pickle, object: Id) -> Result<usize, &'static str> {
    let &Object::Int(int) = pickle.get(object) else { return Err(MALFORMED) };
    int.try_into().map_err(|_| "its offset, a length or a stride is negative")
}

fn counts(pickle: &Pickle, object: Id) -> Result<Vec<usize>, String> {
    match pickle.items(object).ok_or(MALFORMED)? {
        items if items.len() > MAX_RANK => Err(format!("it has {} axes, and the limit is {MAX_RANK}", items.len())),
        items => Ok(items.iter().map(|&item| count(pickle, item)).collect::<Result<_, _>>()?),
    }
}

/// Reads the dict of flags in which PyTorch notes a conjugate or a negation that it has not carried out.
fn flips(pickle: &Pickle, notes: Option<&Id>) -> Result<Flips, &'static str> {
    let mut flips = Flips::default();
    let entries = match notes.map(|&notes| pickle.get(notes)) {
        None | Some(Object::None) => return Ok(flips),
        Some(Object::Dict(entries)) if entries.len() <= 4 => entries,
        Some(_) => return Err(MALFORMED),
    };
    for &[key, value] in entries.as_chunks().0 {
        match (pickle.get(key), pickle.get(value)) {
            (Object::Text(b"conj"), &Object::Bool(flag)) => flips.conjugates = flag,
            (Object::Text(b"neg"), &Object::Bool(flag)) => flips.negates = flag,
            _ => return Err("it has a flag that is not known"),
        }
    }
    Ok(flips)
}

fn dense(
    pickle: &Pickle,
    [storage, offset, shape, strides]: [Id; 4],
    dtype: Option<DType>,
    notes: Option<&Id>,
) -> Result<Result<Tensor, String>, String> {
    let &Object::Persistent(identity) = pickle.get(storage) else { return Err(MALFORMED.into()) };
    let &[_, class, key, _, len] = pickle.items(identity).ok_or(MALFORMED)? else { return Err(MALFORMED.into()) };
    let (class, &Object::Text(key)) = (pickle.global(class).ok_or(MALFORMED)?, pickle.get(key)) else {
        return Err(MALFORMED.into());
    };
    let Some(&(_, stored_as)) = STORAGES.iter().find(|row| row.0 == class) else { return Ok(Err(class)) };
    let (dtype, flips) = (dtype.unwrap_or(stored_as), flips(pickle, notes)?);
    let (offset, shape, strides) = (count(pickle, offset)?, counts(pickle, shape)?, counts(pickle, strides)?);
    let storage_bytes = count(pickle, len)?.saturating_mul(stored_as.bytes());
    if shape.len() != strides.len() || key.len() > MOST_KEY_BYTES || flips.negates && dtype.is_integer() {
        return Err(MALFORMED.into());
    }
    let is_empty = element_count(&shape).map_err(|error| error.to_string())? == 0;
    let reach = |(&len, &stride): (&usize, &usize)| len.saturating_sub(1).saturating_mul(stride);
    let (last, room) =
        (shape.iter().zip(&strides).map(reach).fold(offset, usize::saturating_add), storage_bytes / dtype.bytes());
    if !is_empty && last >= room.min(MAX_ELEMENTS) {
        return Err(format!(
            "offset {offset}, shape {shape:?} and strides {strides:?} leave its storage of {room} elements"
        ));
    }
    // A stride that is never taken may be anything.
    let mut layout = Layout::packed(&shape);
    for axis in (0..shape.len()).filter(|&axis| !is_empty && shape[axis] > 1) {
        layout.strides[axis] = strides[axis] as i64;
    }
    let (storage, offset) = (String::from_utf8_lossy(key).into(), if is_empty { 0 } else { offset });
    Ok(Ok(Tensor { storage, storage_bytes: storage_bytes as u64, dtype, offset, layout, flips }))
}
