//! A nom parser over bytes, and how a closure becomes one.

use nom::{Err, Mode, OutputMode, PResult, Parser};

use super::mismatch::{Mismatch, Parsed};

/// A nom parser over bytes.
pub(crate) trait Rule<'a, T>: Parser<&'a [u8], Output = T, Error = Mismatch> {
    /// `Parser::parse`, always inlined.
    #[inline(always)]
    fn run(&mut self, input: &'a [u8]) -> Parsed<'a, T> {
        self.process::<nom::OutputM<nom::Emit, nom::Emit, nom::Streaming>>(input)
    }
}

impl<'a, T, P: Parser<&'a [u8], Output = T, Error = Mismatch>> Rule<'a, T> for P {}

/// Makes a function a parser that is always inlined.
///
/// nom takes plain functions too, but leaves their inlining to chance, and a call for each leaf
/// costs more than the leaf.
#[inline(always)]
pub(crate) fn rule<'a, T>(function: impl FnMut(&'a [u8]) -> Parsed<'a, T>) -> impl Rule<'a, T> {
    struct Inlined<F>(F);

    impl<'a, T, F: FnMut(&'a [u8]) -> Parsed<'a, T>> Parser<&'a [u8]> for Inlined<F> {
        type Output = T;
        type Error = Mismatch;

        #[inline(always)]
        fn process<M: OutputMode>(&mut self, input: &'a [u8]) -> PResult<M, &'a [u8], T, Mismatch> {
            match (self.0)(input) {
                Ok((rest, output)) => Ok((rest, M::Output::bind(|| output))),
                Err(Err::Error(mismatch)) => Err(Err::Error(M::Error::bind(|| mismatch))),
                Err(Err::Failure(mismatch)) => Err(Err::Failure(mismatch)),
                Err(Err::Incomplete(needed)) => Err(Err::Incomplete(needed)),
            }
        }
    }

    Inlined(function)
}

/// `inlined!(|input| ...)` is a [`rule`] whose closure is always inlined as well.
macro_rules! inlined {
    (|$input:ident| $body:expr) => {
        $crate::parse::rule(
            #[inline(always)]
            move |$input| $body,
        )
    };
}
pub(crate) use inlined;
