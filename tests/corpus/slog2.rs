use std::fs::File;
use std::path::Path;

use serde_json::{Value, json};
use tracenom::slog2::{Category, Drawable, Topology};
use tracenom::{ErrorKind, Slog2Reader};

use crate::json::{self, float, hex, latin1, without};

pub fn check(path: &Path) {
    if !path.with_extension("meta.json").exists() {
        let error = Slog2Reader::open(path).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Unfinished(_)), "{error}");
        return assert!(error.to_string().contains("never finished"));
    }
    let mut reader = Slog2Reader::open(path).unwrap();
    let categories: Vec<_> = reader.categories().iter().map(category).collect();
    json::assert_same(&categories, &json::values(path.with_extension("categories.jsonl")));

    let drawables: Vec<_> = reader.drawables().map(Result::unwrap).collect();
    let drawables = drawables.iter().map(|it| drawable(&reader, it)).collect();
    json::assert_same_set(drawables, expected(path, "drawables.jsonl.gz"));

    let shadows: Vec<_> = reader.shadows().map(Result::unwrap).collect();
    let shadows = shadows.iter().map(|it| {
        let weights = it.weights.iter().map(|it| {
            let all = [
                Some(it.category.into()),
                Some(float(it.inclusive)),
                it.exclusive.map(float),
                it.count.map(Value::from),
            ];
            all.into_iter().flatten().collect::<Value>()
        });
        let mut fields = drawable(&reader, &it.drawable);
        (fields["start"], fields["end"], fields["count"]) =
            (it.start.into(), it.end.into(), it.count.into());
        fields["weights"] = weights.collect();
        fields
    });
    // A trace with no file of shadows must have none.
    let has_shadows = path.with_extension("shadows.jsonl.gz").exists();
    let expected_shadows = if has_shadows { expected(path, "shadows.jsonl.gz") } else { vec![] };
    json::assert_same_set(shadows.collect(), expected_shadows);

    let maps = reader.line_maps().iter().map(|it| {
        let columns: Value = it.columns.iter().map(latin1).collect();
        json!({"title": latin1(&it.title), "columns": columns, "rows": it.rows, "methods": it.methods})
    });
    let it = reader.header();
    let got = json!({
        "version": format!("SLOG 2.0.{}", it.version.2), "children_per_node": it.children_per_node,
        "leaf_bytes": it.leaf_size, "max_depth": it.root_depth, "max_block_bytes": it.max_block_size,
        "line_maps": maps.collect::<Value>(),
    });
    let meta = json::values(path.with_extension("meta.json")).remove(0);
    json::assert_same(&[got], &[without(meta, &["blocks", "nodes"])]);
}

/// The expected items, less their place in the tree and Java's display text.
fn expected(path: &Path, extension: &str) -> Vec<Value> {
    fn strip(mut item: Value) -> Value {
        if let Some(Value::Array(parts)) = item.get_mut("parts") {
            *parts = parts.drain(..).map(strip).collect();
        }
        without(item, &["node", "child", "list", "info_text"])
    }
    json::values(path.with_extension(extension)).into_iter().map(strip).collect()
}

fn category(it: &Category) -> Value {
    let topologies = [Topology::Event, Topology::State, Topology::Arrow];
    json!({
        "index": it.index, "name": latin1(&it.name),
        "topology": topologies.iter().position(|&topology| topology == it.topology),
        "rgba": it.rgba, "modifiable": it.is_modifiable, "width": it.width,
        "info_keys": it.info_keys.iter().map(latin1).collect::<Value>(), "info_types": latin1(&it.info_types),
        "methods": it.methods,
        "summary": it.summary.map(|it| json!({"incl": float(it.inclusive), "excl": float(it.exclusive), "count": it.count})),
    })
}

fn drawable(reader: &Slog2Reader<File>, it: &Drawable) -> Value {
    let some = |all: Vec<Value>| (!all.is_empty()).then_some(all);
    let values = reader.category(it.category).unwrap().values(it.info());
    let fields = json!({
        "category": it.category, "start": it.start(), "end": it.end(),
        "vertices": some(it.vertices().iter().map(|it| json!([it.time, it.line])).collect()),
        "parts": some(it.parts().iter().map(|part| drawable(reader, part)).collect()),
        "info_hex": (!it.info().is_empty()).then(|| hex(it.info())),
        "info": some(values.map(json::value).collect()),
    });
    without(fields, &[])
}
