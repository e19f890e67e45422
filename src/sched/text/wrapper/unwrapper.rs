//! The layer of input that leaves only the trace.

use std::io::{self, Read};

use super::detect;
use super::extract::{Extract, Piece};
use crate::input::{Decoded, Filter, Filtered, Input, MAX_RECORD_BYTES, Pending};

/// A source's text, less whatever is wrapped round its trace.
pub(in crate::sched) type Unwrapped<R> = Filtered<Unwrapper, Decoded<R>>;

/// Finds the wrapper from the first bytes, and feeds the text through it.
pub(in crate::sched) struct Unwrapper {
    state: State,
    pending: Pending,
}

enum State {
    Start,
    Plain,
    Wrapped(Box<dyn Extract>),
    End,
}

impl Unwrapper {
    pub(in crate::sched) fn new() -> Self {
        Self { state: State::Start, pending: Pending::default() }
    }

    /// For text that is known to have no wrapper.
    pub(in crate::sched) fn plain() -> Self {
        Self { state: State::Plain, ..Self::new() }
    }
}

impl Filter for Unwrapper {
    fn read(&mut self, input: &mut Input<dyn Read + '_>, out: &mut [u8]) -> io::Result<usize> {
        while let Some(trace) = self.pending.vacant() {
            match &mut self.state {
                State::Start => {
                    let wrapper =
                        detect::wrapper(input.format_head()?).map_err(io::Error::other)?;
                    self.state = wrapper.map_or(State::Plain, State::Wrapped);
                }
                State::Plain => return input.read(out),
                State::Wrapped(wrapper) if wrapper.is_closed() => self.state = State::Start,
                State::Wrapped(wrapper) => {
                    if !advance(&mut **wrapper, input, trace)? {
                        input.pass_on_failure()?;
                        wrapper.finish().map_err(io::Error::other)?;
                        self.state = State::End;
                    }
                }
                State::End => break,
            }
        }
        self.pending.read(out)
    }
}

/// Has `wrapper` take from the input, or else reads more for it. False when neither can be done.
fn advance(
    wrapper: &mut dyn Extract,
    input: &mut Input<dyn Read + '_>,
    trace: &mut Vec<u8>,
) -> io::Result<bool> {
    let mut extract = |input: &mut Input<dyn Read + '_>, is_last| {
        let taken = wrapper.extract(Piece { text: input.held(), is_last }, trace);
        input.consume(taken);
        taken > 0 || !trace.is_empty() || wrapper.is_closed()
    };
    // What a failed source left unfinished is not a line.
    Ok(extract(input, false)
        || input.try_fill(MAX_RECORD_BYTES)?
        || (!input.has_failed() && extract(input, true)))
}
