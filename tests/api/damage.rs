//! Damage in binary files is named, and what lies round it survives.

use fastrand::Rng;
use tracenom::Format;
#[cfg(feature = "analysis")]
use tracenom::analysis::mpi::MpiTrace;

use crate::generate::{clog, slog};
use crate::harness::{assert_one_error, data, errors, read_bytes, samples};

fn patched(mut bytes: Vec<u8>, at: usize, patch: &[u8]) -> Vec<u8> {
    bytes[at..at + patch.len()].copy_from_slice(patch);
    bytes
}

fn word(bytes: &[u8], at: usize) -> usize {
    u64::from_be_bytes(bytes[at..at + 8].try_into().unwrap()) as usize
}

#[test]
fn one_bad_field_is_one_error_and_costs_at_most_its_block() {
    let nan = f64::NAN.to_be_bytes();
    let (clog1, clog2) = (clog::clog1(1, 5000, 1024), clog::clog2(1, 5000, 1024));
    let (slog1, slog2) = (slog::slog1(1, 30_000, 6000), slog::slog2(1, 9000, 1000));
    let slots = word(&slog1, 66) + 20;
    let (frame, directory) = (word(&slog1, slots), word(&slog2, 72));
    let first_slot = slog1[slots..slots + 8].to_vec();
    for (format, bytes, at, patch, cause, most_lost) in [
        (Format::Clog1, &clog1, 56, &nan[..], "found NaN", 1),
        (Format::Clog1, &clog1, 56 + 11, &[77], "type 77", 1),
        (Format::Clog1, &clog1, 56 + 12, &[0x80], "length", 1),
        (Format::Clog2, &clog2, 2048, &nan, "found NaN", 1),
        (Format::Clog2, &clog2, 2048 + 23, &[77], "found 77", 32),
        (Format::Clog2, &clog2, 2048, &[0; 1024], "found zeros", 32),
        (Format::Clog2, &clog2, clog2.len() - 44, &[0x80], "the table of communicators", 0),
        (Format::Slog1, &slog1, frame + 32 + 7, &nan, "found NaN", 1),
        (Format::Slog1, &slog1, frame + 32 + 4, &[9], "a definition", 1),
        (Format::Slog1, &slog1, frame + 4, &[0x80], "past the end", 0),
        (Format::Slog1, &slog1, frame + 7, &[1], "more records than its count", 60),
        (Format::Slog1, &slog1, frame, &[0x80], "fit in their frame", 80),
        (Format::Slog1, &slog1, slots + 24, &first_slot, "loops or overlaps", 80),
        (Format::Slog2, &slog2, 108 + 34, &[0x80], "not negative", 40),
        (Format::Slog2, &slog2, 108 + 38, &[7], "the tag", 40),
        (Format::Slog2, &slog2, 108 + 43, &[0x80], "not negative", 40),
        (Format::Slog2, &slog2, 108 + 29, &[0], "its own place", 40),
        (Format::Slog2, &slog2, directory + 4 + 29, &[0], "loop or overlap", 0),
    ] {
        let (sound, items) =
            (read_bytes(format, bytes), read_bytes(format, &patched(bytes.clone(), at, patch)));
        assert_one_error(&items, cause);
        assert!(
            items.len() - 1 + most_lost >= sound.len(),
            "{cause}: {} of {}",
            items.len(),
            sound.len()
        );
        assert!(items.iter().all(|item| item.is_err() || sound.contains(item)), "{cause}");
    }
    let tiny = patched(data("slog/v206-tiny.slog2"), 163, &nan);
    assert_one_error(&read_bytes(Format::Slog2, &tiny), "found NaN");
}

#[test]
fn a_block_size_past_the_limit_is_refused() {
    let bytes =
        bstr::ByteSlice::replacen(&data("clog/mix-v210.clog2")[..], "4096\0", "2147483648\0", 1);
    assert_one_error(
        &read_bytes(Format::Clog2, &bytes),
        "over the limit of 1073741824 bytes for a block",
    );
}

#[test]
fn data_after_the_log_is_an_error_and_not_lost_in_silence() {
    assert_one_error(
        &read_bytes(Format::Clog2, &data("clog/tiny.clog2").repeat(2)),
        "more data after the log",
    );
}

#[test]
fn random_damage_never_gives_more_than_the_file_holds() {
    let mut rng = Rng::with_seed(1);
    for (format, sound) in samples() {
        for _ in 0..300 {
            let patch = [
                [0x7f, 0xff, 0xff, 0xff],
                [0x80, 0, 0, 0],
                [0xff; 4],
                [0; 4],
                rng.u32(..).to_be_bytes(),
            ][rng.usize(..5)];
            let bytes = patched(sound.clone(), rng.usize(..sound.len() - 4), &patch);
            let items = read_bytes(format, &bytes);
            assert!(items.len() < bytes.len() / 8, "{format}: {:?}", &errors(&items)[..3]);
            assert!(errors(&items).iter().all(|it| !it.contains(char::is_control)));
            #[cfg(feature = "analysis")]
            if let Ok(trace) = crate::harness::any(&bytes).and_then(MpiTrace::new) {
                assert!(trace.take(bytes.len()).count() < bytes.len());
            }
        }
    }
}
