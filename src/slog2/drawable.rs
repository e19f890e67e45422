//! What the nodes of a SLOG-2 file hold.

use crate::name::Name;

/// An event, a state or an arrow, or a composite of them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Drawable {
    /// The index of its [`Category`](super::Category).
    pub category: i32,
    pub(super) info: Name,
    pub(super) shape: Shape,
}

const _: () = assert!(size_of::<Drawable>() <= 72);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Shape {
    One(Vertex),
    Two([Vertex; 2]),
    Many(Box<[Vertex]>),
    Composite(Box<[Drawable]>),
}

/// A point on a timeline.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Vertex {
    /// Seconds.
    pub time: f64,
    /// The line id, which a [`LineMap`](super::LineMap) explains.
    pub line: i32,
}

impl Drawable {
    /// One for an event, two for a state or an arrow, and none for a composite.
    #[inline]
    pub fn vertices(&self) -> &[Vertex] {
        match &self.shape {
            Shape::One(vertex) => std::slice::from_ref(vertex),
            Shape::Two(vertices) => vertices,
            Shape::Many(vertices) => vertices,
            Shape::Composite(_) => &[],
        }
    }

    /// The primitives of a composite. Empty for any other drawable.
    #[inline]
    pub fn parts(&self) -> &[Drawable] {
        if let Shape::Composite(parts) = &self.shape { parts } else { &[] }
    }

    /// The packed values, for [`Category::values`](super::Category::values).
    #[inline]
    pub fn info(&self) -> &[u8] {
        self.info.as_bytes()
    }

    /// The earliest time of its vertices or parts.
    #[inline]
    pub fn start(&self) -> f64 {
        match self.shape {
            Shape::One(only) => only.time,
            Shape::Two([from, to]) => from.time.min(to.time),
            _ => self.times().fold(f64::INFINITY, f64::min),
        }
    }

    /// The latest time of its vertices or parts.
    #[inline]
    pub fn end(&self) -> f64 {
        self.times().fold(f64::NEG_INFINITY, f64::max)
    }

    #[inline]
    fn times(&self) -> impl Iterator<Item = f64> {
        let vertices = self.parts().iter().flat_map(Self::vertices);
        self.vertices().iter().chain(vertices).map(|vertex| vertex.time)
    }

    /// A time that is NaN or infinite, if there is one.
    pub(super) fn bad_time(&self) -> Option<f64> {
        self.times().find(|time| !time.is_finite())
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Drawable {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let mut drawable = serializer.serialize_struct("Drawable", 6)?;
        drawable.serialize_field("category", &self.category)?;
        drawable.serialize_field("start", &self.start())?;
        drawable.serialize_field("end", &self.end())?;
        drawable.serialize_field("vertices", self.vertices())?;
        drawable.serialize_field("parts", self.parts())?;
        drawable.serialize_field("info", self.info())?;
        drawable.end()
    }
}

/// A viewer's summary of all the primitives of one shape on a line or pair of lines, in a subtree.
///
/// Shadows are not data: every level of the tree repeats them.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Shadow {
    /// The outline to draw. Its times are averages.
    pub drawable: Drawable,
    /// The earliest time that it covers.
    pub start: f64,
    /// The latest time that it covers.
    pub end: f64,
    /// The number of primitives that it stands for.
    pub count: i64,
    /// The share of each category, from version 2.0.2.
    pub weights: Vec<Weight>,
}

/// The share of one category in a [`Shadow`]. The ratios are often NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Weight {
    /// The index of the category.
    pub category: i32,
    /// Its share of the time.
    pub inclusive: f32,
    /// From version 2.0.5, its share less the states nested within.
    pub exclusive: Option<f32>,
    /// From version 2.0.6, its number of primitives.
    pub count: Option<i64>,
}
