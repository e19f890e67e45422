//! Profile lines.

use tracenom::{Format, ProfileReader, SlogReader, parse_profile_entry};

use crate::harness::{assert_one_error, path, read_bytes};
use crate::json;

/// The cases in which Argonne's Java is wrong, with our text or a part of our error.
const DIFFERENCES: [(&str, Result<&str, &str>); 11] = [
    ("type -32768", Err("0 to 65535")),
    ("type 32768", Ok("[ 32768,  : state, MPI_Send, red ]")),
    ("reserved-slot type 65535", Ok("[ 65535,  : state, MPI_Send, red ]")),
    ("bytes after NUL in a number", Ok("[ 7,  : state, MPI_Send, red ]")),
    ("NUL inside label is kept", Ok("[ 7,  : state, MPI, red ]")),
    ("label starting with NUL gives the stale text", Ok("[ 7,  : state, MPI_Send, red ; [] ]")),
    ("blank label", Ok("[ 7,  : state, MPI_Send, red ; [] ]")),
    ("empty field shifts the rest", Err("the class, but that field is empty")),
    ("flag 1, negative count", Err("the count")),
    ("Arabic-Indic digits", Err("the type")),
    ("spaces instead of tabs", Err("tabs between them, not spaces, commas")),
];

#[test]
fn we_agree_with_the_original_but_where_it_is_wrong() {
    let cases = json::values(path("cases/profile-cases.jsonl"));
    assert_eq!(cases.len(), 49);
    for case in cases {
        let original = case["v09"].get("ok").or(case["v07"].get("ok"));
        let original = original.map(|entry| entry["to_string"].as_str().unwrap()).ok_or("");
        let expected =
            DIFFERENCES.iter().find(|(name, _)| case["name"] == *name).map_or(original, |it| it.1);
        match (parse_profile_entry(case["line"].as_str().unwrap()), expected) {
            (Ok(entry), Ok(text)) => assert_eq!(entry.to_string(), text, "{}", case["name"]),
            (Err(error), Err(cause)) => {
                assert!(error.to_string().contains(cause), "{}: {error}", case["name"])
            }
            (got, _) => panic!("{}: {got:?}", case["name"]),
        }
    }
}

#[test]
fn stale_bytes_after_a_nul_are_never_text() {
    let in_file = SlogReader::open(path("slog/v09-stale-text.slog")).unwrap().profile().to_vec();
    assert_eq!(in_file[0].label, "solve(x, y");
    assert_eq!(in_file[1].arg_labels.as_deref().unwrap(), ["longer", "", "z"]);
    let as_text =
        ProfileReader::open(path("slog/v09-stale-text.profile.txt")).unwrap().into_entries();
    assert_eq!(as_text.map(Result::unwrap).collect::<Vec<_>>(), in_file);
}

#[test]
fn a_short_line_means_the_same_whatever_follows_it() {
    let short = b"1\0\tstate\tCompute\tred\n";
    let alone = read_bytes(Format::Profile, short);
    assert!(alone[0].as_ref().unwrap().contains("Compute"), "{alone:?}");
    for blanks in 0..40 {
        let text = [&short[..], &b" ".repeat(blanks), b"\t\n"].concat();
        assert_eq!(read_bytes(Format::Profile, &text), alone, "{blanks}");
    }
}

#[test]
fn commas_for_tabs_get_a_message_that_says_so() {
    let items =
        read_bytes(Format::Profile, b"7,3,state,MPI_Send,red,0\n8\tstate\tMPI_Recv\tblue\n");
    assert_one_error(&items, "line 1: expected fields with tabs between them, not spaces, commas");
    assert_eq!(items.len(), 2);
}

#[test]
fn lines_that_end_in_cr_alone_are_refused_and_not_read_as_one() {
    for end in ["", "\r", "\n"] {
        let text = format!("7\t3\tstate\tSend\tred\t1\t1\ttag\r8\t3\tstate\tRecv\tblue\t1\t0{end}");
        let items: Vec<_> = tracenom::ProfileReader::new(text.as_bytes()).entries().collect();
        assert!(matches!(&items[..], [Err(error)] if error.to_string().contains("CR alone")));
    }
}
