//! Leaf parsers for binary data. Input that runs out is `Incomplete`, so a reader can fetch more.

use byteorder::ByteOrder;
use nom::{Err, Needed};

use super::mismatch::{Parsed, expected};
use super::rule::{Rule, inlined};
use super::scan::position;
use crate::name::Name;

/// A number that is stored in a fixed number of bytes.
pub(crate) trait Number: Sized {
    const SIZE: usize = size_of::<Self>();
    fn read<O: ByteOrder>(bytes: &[u8]) -> Self;
}

macro_rules! numbers {
    ($($number:ty: $read:expr),*) => {$(
        impl Number for $number {
            #[inline]
            fn read<O: ByteOrder>(bytes: &[u8]) -> Self {
                $read(bytes)
            }
        }
    )*};
}

numbers!(
    u8: |bytes: &[u8]| bytes[0], i8: |bytes: &[u8]| bytes[0].cast_signed(),
    u16: O::read_u16, i16: O::read_i16, u32: O::read_u32, i32: O::read_i32,
    u64: O::read_u64, i64: O::read_i64, f32: O::read_f32, f64: O::read_f64
);

/// The next `len` bytes.
#[inline]
pub(crate) fn take<'a>(len: usize) -> impl Rule<'a, &'a [u8]> {
    inlined!(|input| match input.split_at_checked(len) {
        Some((bytes, rest)) => Ok((rest, bytes)),
        None => Err(Err::Incomplete(Needed::Unknown)),
    })
}

/// A number in byte order `O`.
#[inline]
pub(crate) fn number<'a, O: ByteOrder, T: Number>() -> impl Rule<'a, T> {
    inlined!(|input| {
        let (rest, bytes) = take(T::SIZE).run(input)?;
        Ok((rest, T::read::<O>(bytes)))
    })
}

/// A big-endian number.
#[inline]
pub(crate) fn be<'a, T: Number>() -> impl Rule<'a, T> {
    number::<byteorder::BigEndian, T>()
}

/// `parser` over the next `size` bytes. With the size checked once, its leaves need no check.
#[inline]
pub(crate) fn sized<'a, T>(size: usize, mut parser: impl Rule<'a, T>) -> impl Rule<'a, T> {
    inlined!(|input| {
        let (rest, _) = take(size).run(input)?;
        Ok((rest, parser.run(input)?.1))
    })
}

/// A field of `width` bytes that holds a C string. Writers leave stale bytes after the NUL.
#[inline]
pub(crate) fn c_string<'a, const N: usize>(width: usize) -> impl Rule<'a, Name<N>> {
    inlined!(|input| {
        let (rest, field) = take(width).run(input)?;
        Ok((rest, Name::prefix(input, position(field, |word| word.is(0)))))
    })
}

/// A big-endian count of type `C`.
#[inline]
pub(crate) fn count<'a, C: Number + TryInto<usize>>() -> impl Rule<'a, usize> {
    inlined!(|input| {
        let (rest, count) = be::<C>().run(input)?;
        match count.try_into() {
            Ok(count) => Ok((rest, count)),
            Err(_) => expected("a count that is not negative", input),
        }
    })
}

/// `count` items. The list grows with what is read, never with what the count claims.
#[inline(always)]
pub(crate) fn repeat<'a, T>(
    mut input: &'a [u8],
    count: usize,
    mut item: impl FnMut(&'a [u8]) -> Parsed<'a, T>,
) -> Parsed<'a, Vec<T>> {
    const MOST_RESERVED: usize = 64;
    let mut items = Vec::with_capacity(count.min(MOST_RESERVED));
    for _ in 0..count {
        let (rest, next) = item(input)?;
        items.push(next);
        input = rest;
    }
    Ok((input, items))
}

/// A big-endian count of type `C`, then that many items.
pub(crate) fn list<'a, C: Number + TryInto<usize>, T>(
    mut item: impl Rule<'a, T>,
) -> impl Rule<'a, Vec<T>> {
    inlined!(|input| {
        let (input, count) = count::<C>().run(input)?;
        repeat(input, count, |input| item.run(input))
    })
}
