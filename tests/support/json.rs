//! Reading expected values, and comparing them exactly.

use std::io::Read;
use std::path::Path;

use serde_json::Value;

/// A file of JSON values, compressed if its name ends in `.gz`.
pub fn values(path: impl AsRef<Path>) -> Vec<Value> {
    let path = path.as_ref();
    let mut file = std::fs::File::open(path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
    let mut text = String::new();
    if path.extension().is_some_and(|extension| extension == "gz") {
        flate2::read::GzDecoder::new(file).read_to_string(&mut text).unwrap();
    } else {
        file.read_to_string(&mut text).unwrap();
    }
    serde_json::Deserializer::from_str(&text).into_iter().map(Result::unwrap).collect()
}

/// Bytes as the expected values of CLOG and SLOG have them.
pub fn latin1(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().iter().map(|&byte| char::from(byte)).collect()
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn float(value: impl Into<f64>) -> Value {
    let value = value.into();
    if value.is_nan() { "NaN".into() } else { value.into() }
}

/// A decoded value, with hexadecimal ones as signed integers.
pub fn value(value: tracenom::Result<tracenom::Value<'_>>) -> Value {
    match value.unwrap() {
        tracenom::Value::Hex32(bits) => bits.cast_signed().into(),
        tracenom::Value::F32(value) => float(value),
        tracenom::Value::F64(value) => float(value),
        tracenom::Value::Text(text) => latin1(text).into(),
        integer => integer.as_i64().into(),
    }
}

/// `object` without the given keys, or any key whose value is null.
pub fn without(mut object: Value, keys: &[&str]) -> Value {
    object
        .as_object_mut()
        .unwrap()
        .retain(|key, value| !keys.contains(&&**key) && !value.is_null());
    object
}

/// Compares printed JSON, which tells apart any two floats, 0.0 and -0.0 included.
#[track_caller]
pub fn assert_same(got: &[Value], expected: &[Value]) {
    for (index, (got, expected)) in got.iter().zip(expected).enumerate() {
        assert_eq!(got.to_string(), expected.to_string(), "item {index}");
    }
    assert_eq!(got.len(), expected.len());
}

/// [`assert_same`] in any order.
#[track_caller]
pub fn assert_same_set(mut got: Vec<Value>, mut expected: Vec<Value>) {
    got.sort_by_cached_key(Value::to_string);
    expected.sort_by_cached_key(Value::to_string);
    assert_same(&got, &expected);
}

/// Checks a switch against its expected fields.
#[track_caller]
pub fn assert_switch(got: &tracenom::sched::SwitchEvent, expected: &Value) {
    use tracenom::sched::Timestamp;
    let time =
        expected["ts"].as_str().map(|text| match (text.split_once('.'), text.strip_suffix("us")) {
            (Some((seconds, fraction)), _) => {
                Timestamp::Nanos(format!("{seconds}{fraction:0<9}").parse().unwrap())
            }
            (_, Some(micros)) => Timestamp::Nanos(micros.parse::<u64>().unwrap() * 1000),
            _ => Timestamp::Ticks(text.parse().unwrap()),
        });
    assert_eq!(got.time, time, "line {}", got.line);
    let switch = &got.switch;
    let exact = |name: &tracenom::Name| name.as_str().is_none().then(|| hex(name));
    let fields = serde_json::json!({
        "cpu": got.cpu,
        "prev_comm": switch.prev_comm.to_string(), "prev_comm_hex": exact(&switch.prev_comm),
        "prev_pid": switch.prev_pid, "prev_prio": switch.prev_prio, "prev_state": switch.prev_state.as_str(),
        "next_comm": switch.next_comm.to_string(), "next_comm_hex": exact(&switch.next_comm),
        "next_pid": switch.next_pid, "next_prio": switch.next_prio,
    });
    let expected = without(expected.clone(), &["ts", "prev_state_raw"]);
    assert_eq!(without(fields, &[]), expected, "line {}", got.line);
}
