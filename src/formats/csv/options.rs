/// What a caller has said about a CSV. Whatever is not said is worked out from the file, if it has one sensible reading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CsvOptions {
    pub separator: Option<u8>,
    /// Whether the decimal mark is a comma.
    pub decimal_comma: Option<bool>,
    /// Lines above the header.
    pub skip: Option<usize>,
    /// Rows below the data.
    pub footer: Option<usize>,
    pub no_header: bool,
}

pub fn can_separate(byte: u8) -> bool {
    byte.is_ascii() && !b"\"\r\n".contains(&byte)
}
