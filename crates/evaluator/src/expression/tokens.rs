//! From an expression's text to its words.

use super::Numeric;
use crate::Result;
use crate::error::fail;

/// The longer ones come first.
const SIGNS: [&str; 44] = [
    "<<=", ">>=", "->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=",
    "++", "--", "+", "-", "*", "/", "%", "&", "|", "^", "~", "!", "<", ">", "=", "?", ":", ".", "@", "(", ")", "[",
    "]", ",", ";",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Token<'a> {
    /// It may have namespaces, or start with `$`.
    Name(&'a str),
    Number(Numeric, u64),
    Sign(&'static str),
}

/// The first token of a text that does not start with a space, and its length.
pub fn first(text: &str) -> Result<(Token<'_>, usize)> {
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == '$';
    let length = |text: &str| text.find(|letter| !is_in_name(letter)).unwrap_or(text.len());
    if text.trim_start_matches('.').starts_with(|it: char| it.is_ascii_digit()) && !text.starts_with("..") {
        let exponents = if text.to_ascii_lowercase().starts_with("0x") { "pP" } else { "eE" };
        let goes_on = |&(at, letter): &(usize, char)| {
            is_in_name(letter)
                || letter == '.'
                || "+-".contains(letter) && text[..at].ends_with(|it| exponents.contains(it))
        };
        let end = text.char_indices().find(|it| !goes_on(it)).map_or(text.len(), |(end, _)| end);
        return number(&text[..end])
            .map_or_else(|| fail(format!("Invalid number \"{}\".", &text[..end])), |it| Ok((it, end)));
    }
    let mut end = length(text);
    while let Some(more @ 1..) = text[end..].strip_prefix("::").map(length) {
        end += 2 + more;
    }
    let character = |value: u8, end| Ok((Token::Number(Numeric { bytes: 1, ..Numeric::INT }, value.into()), end));
    match *text.as_bytes() {
        _ if end > 0 => Ok((Token::Name(&text[..end]), end)),
        [b'\'', b'\\', escaped, b'\'', ..] => {
            let known = [(b'n', b'\n'), (b't', b'\t'), (b'r', b'\r'), (b'0', 0)].into_iter().find(|it| it.0 == escaped);
            character(known.map_or(escaped, |it| it.1), 4)
        }
        [b'\'', plain, b'\'', ..] => character(plain, 3),
        _ => match SIGNS.into_iter().find(|sign| text.starts_with(sign)) {
            Some(sign) => Ok((Token::Sign(sign), sign.len())),
            None => fail(format!(
                "Invalid character '{}' in expression.",
                text.chars().next().unwrap_or(' ').escape_default()
            )),
        },
    }
}

fn number(text: &str) -> Option<Token<'static>> {
    let text = text.to_ascii_lowercase();
    if !text.starts_with("0x") && text.contains(['.', 'e']) {
        let (digits, ty) = text.strip_suffix('f').map_or((&*text, Numeric::DOUBLE), |digits| (digits, Numeric::FLOAT));
        return Some(Token::Number(ty, Numeric::DOUBLE.convert(digits.parse::<f64>().ok()?.to_bits(), ty)));
    }
    let digits = text.trim_end_matches(['u', 'l']);
    let (suffix, prefixes) = (&text[digits.len()..], [("0x", 16), ("0b", 2), ("0", 8), ("", 10)]);
    let with_radix = |(prefix, radix)| Some((digits.strip_prefix(prefix).filter(|rest| !rest.is_empty())?, radix));
    let (digits, radix) = prefixes.into_iter().find_map(with_radix)?;
    let (value, is_short) = (u64::from_str_radix(digits, radix).ok()?, !suffix.contains('l'));
    let ty = match (suffix.contains('u'), value) {
        (false, ..=0x7fff_ffff) if is_short => Numeric::INT,
        (is_unsigned, ..=0xffff_ffff) if is_short && (is_unsigned || radix != 10) => Numeric::UNSIGNED,
        (false, ..=0x7fff_ffff_ffff_ffff) => Numeric::LONG,
        _ => Numeric::UNSIGNED_LONG,
    };
    Some(Token::Number(ty, value))
}
