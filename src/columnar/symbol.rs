//! The currency symbols and the percent sign that may stand beside a number. A column may have only one of them.

use std::fmt;

const PERCENT: &str = "%";
/// The symbols that may touch the digits. The commonest come first, since they are searched in this order. `CHF` is
/// here because the Swiss write `CHF-12`, with no space.
const SYMBOLS: &[&str] = &[
    "$", "€", "£", PERCENT, "₹", "¥", "₩", "₽", "₺", "₪", "₫", "₴", "₦", "₱", "฿", "₸", "₾", "₼", "₡", "₲", "₵", "₭",
    "₮", "৳", "₿", "￥", "＄", "円", "元", "R$", "US$", "C$", "CA$", "A$", "AU$", "NZ$", "HK$", "S$", "NT$", "MX$",
    "CN¥", "JP¥", "Fr.", "Rs.", "kr.", "CHF",
];
/// The symbols that must be set apart from the digits, since they could as well start a code such as `CAD100`.
const WORDS: &[&str] = &[
    "USD", "EUR", "GBP", "INR", "JPY", "CNY", "CAD", "AUD", "NZD", "HKD", "SGD", "SEK", "NOK", "DKK", "PLN", "CZK",
    "HUF", "RON", "RUB", "UAH", "TRY", "ILS", "AED", "SAR", "ZAR", "BRL", "MXN", "KRW", "IDR", "MYR", "THB", "Rs",
    "kr", "zł", "Kč", "Ft", "lei", "PHP", "TL", "Rp", "RM", "руб", "руб.", "грн",
];

/// A symbol, as its index in [`SYMBOLS`] followed by [`WORDS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol(u8);

impl Symbol {
    /// Looks a symbol up. One of the [`WORDS`] counts only if it `is_set_apart` from the digits, by a space or by their
    /// cents.
    pub fn of(text: &str, is_set_apart: bool) -> Option<Self> {
        let words = if is_set_apart { WORDS } else { &[] };
        SYMBOLS.iter().chain(words).position(|&symbol| symbol == text).map(|place| Self(place as u8))
    }

    pub fn as_str(self) -> &'static str {
        let place = usize::from(self.0);
        SYMBOLS.get(place).unwrap_or_else(|| &WORDS[place - SYMBOLS.len()])
    }

    pub fn is_percent(self) -> bool {
        self.as_str() == PERCENT
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// The first two different symbols that have stood beside some numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Symbols {
    pub first: Option<Symbol>,
    second: Option<Symbol>,
    /// Whether any number other than 0 has had no symbol.
    has_bare: bool,
}

impl Symbols {
    #[inline]
    pub fn note(&mut self, symbol: Option<Symbol>, is_zero: bool) {
        match symbol {
            None => self.has_bare |= !is_zero,
            Some(symbol) if *self.first.get_or_insert(symbol) != symbol => self.second = self.second.or(Some(symbol)),
            Some(_) => {}
        }
    }

    /// Adds the symbols of the numbers that follow.
    pub fn merge(&mut self, later: Self) {
        [later.first, later.second].into_iter().for_each(|symbol| self.note(symbol, true));
        self.has_bare |= later.has_bare;
    }

    /// Explains why the numbers cannot be added to each other, if they cannot. A bare 0.05 beside `5%` may be the same
    /// number or a hundredth of it.
    pub fn clash(self) -> Option<String> {
        match (self.first?, self.second) {
            (first, Some(second)) => Some(format!("has numbers in both {first} and {second}")),
            (first, None) if first.is_percent() && self.has_bare => Some("has numbers with % and without it".into()),
            _ => None,
        }
    }
}
