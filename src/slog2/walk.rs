//! A walk through the nodes of a SLOG-2 file.
//!
//! The nodes lie end to end and each says how long it is, so they are read in the order of the file,
//! which also works on a file that has lost its end. The directory is the check that none was missed,
//! and the way past one that is damaged.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::BuildHasher;

use super::drawable::{Drawable, Shadow};
use super::grammar::{self, HEADER_BYTES, Node, Pointer, Pointers, QUICK_BYTES};
use crate::error::{Error, ErrorKind, Result};
use crate::input::{Fence, Input, Seekable};
use crate::parse::Parsed;
use crate::parse::pace::{Quick, Thorough};

/// Each search for the next sound node reads the whole directory, so their number is bounded.
const MAX_SEARCHES: u32 = 64;

/// The most nodes that can wait their turn in a walk from the root.
const MAX_WAITING_NODES: usize = 1 << 20;

/// What a walk is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Drawables,
    Shadows,
    /// Drawables, with each node ahead of its children, which is nearly the order of their starts.
    FromRoot,
}

/// What comes next in a node, once the current list has ended.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    Node,
    NestableList,
    Children,
    Child,
    StateShadows,
    /// The rest of the file is not to be read.
    Nothing,
}

pub(super) enum Item {
    Drawable(Drawable),
    Shadow(Shadow),
}

pub(super) struct Walk {
    purpose: Purpose,
    minor: u8,
    pointers: Pointers,
    /// The current node, or a stand-in that ends where the next one starts.
    pub(super) node: Node,
    next: Next,
    fence: Fence,
    found: Option<Result<Drawable>>,
    drawables_left: usize,
    shadows_left: usize,
    children_left: usize,
    /// In a walk from the root, the offsets of the nodes still to come. The lowest is the next, since
    /// the writer puts earlier times earlier in the file.
    waiting: BinaryHeap<Reverse<u64>>,
    /// The bytes of the nodes seen, and the sum of their hashes unless one was damaged.
    bytes_seen: u64,
    checksum: Option<u64>,
    searches: u32,
}

fn hash(node: Node) -> u64 {
    foldhash::quality::FixedState::default().hash_one(node.identity())
}

impl Walk {
    pub(super) fn new(purpose: Purpose, minor: u8, pointers: Pointers) -> Self {
        let block = Pointer { offset: HEADER_BYTES, size: 0 };
        Self {
            purpose,
            minor,
            pointers,
            node: Node { start: f64::NEG_INFINITY, depth: 0, position: 0, block },
            next: Next::Node,
            fence: Fence::default(),
            found: None,
            drawables_left: 0,
            shadows_left: 0,
            children_left: 0,
            waiting: (purpose == Purpose::FromRoot)
                .then_some(Reverse(pointers.root.offset))
                .into_iter()
                .collect(),
            bytes_seen: 0,
            checksum: Some(0),
            searches: 0,
        }
    }

    /// The next drawable. One that lies whole in the buffer is parsed inline, in the caller's loop,
    /// and anything else goes through `find`.
    #[inline(always)]
    pub(super) fn next_drawable(
        &mut self,
        input: &mut Input<dyn Seekable + '_>,
    ) -> Option<Result<Drawable>> {
        if let Some(drawable) = self.quick_drawable(input) {
            return Some(Ok(drawable));
        }
        self.find_drawable(input);
        self.found.take()
    }

    /// The next drawable, if it is a common one that lies whole in the buffer and in the same list.
    #[inline(always)]
    pub(super) fn quick_drawable(
        &mut self,
        input: &mut Input<dyn Seekable + '_>,
    ) -> Option<Drawable> {
        let left = self.drawables_left.checked_sub(1)?;
        let window = input.chunk::<QUICK_BYTES>(self.fence)?;
        let (rest, drawable) = grammar::drawable(Quick, window).ok()?;
        self.drawables_left = left;
        input.consume(QUICK_BYTES - rest.len());
        Some(drawable)
    }

    #[inline(never)]
    fn find_drawable(&mut self, input: &mut Input<dyn Seekable + '_>) {
        self.found =
            self.find(input, |item| if let Item::Drawable(it) = item { Some(it) } else { None });
        self.fence = input.fence(self.node.block.end());
    }

    /// Says that something else has moved the input.
    pub(super) fn lose_buffer(&mut self) {
        self.fence = Fence::default();
    }

    /// The next item that `select` keeps, or the next error.
    #[inline(never)]
    pub(super) fn find<T>(
        &mut self,
        input: &mut Input<dyn Seekable + '_>,
        select: impl Fn(Item) -> Option<T>,
    ) -> Option<Result<T>> {
        while self.next != Next::Nothing {
            let item = match self.step(input) {
                Ok(Some(item)) => item,
                Ok(None) => continue,
                Err(error) => {
                    // Nothing stores the size of a drawable, so the rest of the node is lost.
                    (self.drawables_left, self.shadows_left) = (0, 0);
                    let goes_on = self.next != Next::Nothing && !error.ends_the_input();
                    self.next = if goes_on { Next::Node } else { Next::Nothing };
                    return Some(Err(error));
                }
            };
            let bad_time = if let Item::Drawable(it) = &item { it.bad_time() } else { None };
            match (select(item), bad_time) {
                (Some(_), Some(time)) => {
                    return Some(Err(input.error_at(input.offset(), ErrorKind::bad_time(time))));
                }
                (Some(item), None) => return Some(Ok(item)),
                (None, _) => {}
            }
        }
        None
    }

    fn parse<T>(
        &self,
        input: &mut Input<dyn Seekable + '_>,
        parser: impl FnMut(&[u8]) -> Parsed<'_, T>,
    ) -> Result<T> {
        input.parse("a node", self.node.block.end(), parser)
    }

    fn step(&mut self, input: &mut Input<dyn Seekable + '_>) -> Result<Option<Item>> {
        if self.drawables_left > 0 {
            self.drawables_left -= 1;
            return self
                .parse(input, |bytes| grammar::drawable(Thorough, bytes))
                .map(|it| Some(Item::Drawable(it)));
        }
        if self.shadows_left > 0 {
            self.shadows_left -= 1;
            let shadow = self.parse(input, |bytes| grammar::shadow(self.minor, bytes))?;
            return Ok(Some(Item::Shadow(shadow)));
        }
        self.next = match self.next {
            Next::Node => self.enter_node(input)?,
            Next::NestableList => {
                self.drawables_left = self.parse(input, grammar::length)?;
                Next::Children
            }
            Next::Children => {
                self.children_left = self.parse(input, grammar::length)?;
                Next::Child
            }
            Next::Child => self.enter_child(input)?,
            Next::StateShadows => {
                self.shadows_left = self.parse(input, grammar::length)?;
                Next::Child
            }
            Next::Nothing => Next::Nothing,
        };
        Ok(None)
    }

    fn enter_node(&mut self, input: &mut Input<dyn Seekable + '_>) -> Result<Next> {
        let end = self.pointers.root.end();
        let offset = match self.purpose {
            Purpose::FromRoot => self.waiting.pop().map(|Reverse(offset)| offset),
            _ => Some(self.node.block.end()).filter(|&offset| offset < end),
        };
        let Some(offset) = offset else {
            self.next = Next::Nothing;
            return self.check_directory(input).map(|()| Next::Nothing);
        };
        input.seek(offset);
        let node = input.parse("a node", u64::MAX, grammar::node)?;
        if node.block.offset != offset
            || node.block.end() > end
            || node.block.end() < input.offset()
        {
            return Err(self.skip_damaged_node(input, offset));
        }
        self.bytes_seen += u64::from(node.block.size);
        if self.bytes_seen > end {
            self.next = Next::Nothing;
            return Err(input.error_at(offset, ErrorKind::syntax("each node once", OVERLAP)));
        }
        self.node = node;
        self.checksum = self.checksum.map(|sum| sum.wrapping_add(hash(node)));
        if self.purpose == Purpose::Shadows && node.depth == 0 {
            return Ok(Next::Node);
        }
        self.drawables_left = self.parse(input, grammar::length)?;
        Ok(Next::NestableList)
    }

    /// Whatever was wrong with the counts of the lists shows here.
    fn enter_child(&mut self, input: &mut Input<dyn Seekable + '_>) -> Result<Next> {
        let offset = input.offset();
        if self.children_left == 0 {
            if offset == self.node.block.end() {
                return Ok(Next::Node);
            }
            let kind = ErrorKind::syntax("the end of a node", "more than its counts say");
            return Err(input.error_at(offset, kind));
        }
        self.children_left -= 1;
        let child = self.parse(input, grammar::node)?;
        if self.node.depth.checked_sub(1) != Some(child.depth)
            || child.block.end() > self.node.block.offset
        {
            let kind = ErrorKind::syntax("a child one level down and earlier in the file", OVERLAP);
            return Err(input.error_at(offset, kind));
        }
        match self.purpose {
            Purpose::Drawables => return Ok(Next::Node),
            Purpose::Shadows => {}
            Purpose::FromRoot if self.waiting.len() >= MAX_WAITING_NODES => {
                return Err(
                    input.error_at(offset, ErrorKind::limit(MAX_WAITING_NODES, "open nodes"))
                );
            }
            Purpose::FromRoot => self.waiting.push(Reverse(child.block.offset)),
        }
        self.shadows_left = self.parse(input, grammar::length)?;
        Ok(Next::StateShadows)
    }

    fn skip_damaged_node(&mut self, input: &mut Input<dyn Seekable + '_>, offset: u64) -> Error {
        (self.checksum, self.searches) = (None, self.searches + 1);
        let mut next = self.pointers.root.end();
        let search = self.each_in_directory(input, |node| {
            next = if node.block.offset > offset { next.min(node.block.offset) } else { next };
        });
        self.node.block = Pointer { offset: next, size: 0 };
        if search.is_err() || self.searches == MAX_SEARCHES {
            self.next = Next::Nothing;
            let expected = "a node that knows its own place (the rest of the file cannot be read)";
            return input.error_at(offset, ErrorKind::syntax(expected, OVERLAP));
        }
        input.error_at(offset, ErrorKind::syntax("a node that knows its own place", OVERLAP))
    }

    fn check_directory(&mut self, input: &mut Input<dyn Seekable + '_>) -> Result<()> {
        let mut listed = 0_u64;
        self.each_in_directory(input, |node| listed = listed.wrapping_add(hash(node)))?;
        if self.checksum.is_some_and(|seen| seen != listed) {
            let kind = ErrorKind::syntax("a directory that lists each node once", OVERLAP);
            return Err(input.error_at(self.pointers.directory.offset, kind));
        }
        Ok(())
    }

    fn each_in_directory(
        &self,
        input: &mut Input<dyn Seekable + '_>,
        mut each: impl FnMut(Node),
    ) -> Result<()> {
        let directory = self.pointers.directory;
        input.seek(directory.offset);
        for _ in 0..input.parse("the directory", directory.end(), grammar::length)? {
            each(input.parse("the directory", directory.end(), grammar::directory_entry)?);
        }
        Ok(())
    }
}

const OVERLAP: &str = "offsets that are wrong, loop or overlap";
