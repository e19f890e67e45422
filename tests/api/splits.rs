//! Reading a file in parts.

use std::path::Path;

use fastrand::Rng;
use tracenom::{ClogReader, SchedReader, Split};

use crate::generate::{self, sched::DIALECTS, sched::Dialect, sched::Machine};
use crate::harness::{Items, data, shown};

fn file(bytes: &[u8]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn random_splits(rng: &mut Rng, len: usize) -> Vec<Split> {
    let mut cuts: Vec<_> = (0..rng.usize(1..40))
        .map(|_| rng.u64(..=len as u64))
        .chain([0, 0, 2, len as u64])
        .collect();
    cuts.sort();
    cuts.windows(2).map(|cuts| (cuts[0]..cuts[1]).into()).collect()
}

fn damaged(rng: &mut Rng, mut bytes: Vec<u8>) -> Vec<u8> {
    for _ in 0..bytes.len() / 1000 {
        let at = rng.usize(1024..bytes.len());
        bytes[at] = *rng.choice(b"\n\n\t x:\xff\0").unwrap();
    }
    bytes
}

fn text_in_splits(path: &Path, splits: &[Split]) -> Items {
    splits
        .iter()
        .flat_map(|split| shown(SchedReader::open_split(path, split).unwrap().events()))
        .collect()
}

#[test]
fn random_cuts_of_text_give_the_serial_result() {
    let seeds = std::env::var("TRACENOM_SEEDS").map_or(3, |seeds| seeds.parse().unwrap());
    for (seed, dialect) in (0..seeds).flat_map(|seed| DIALECTS.map(|dialect| (seed, dialect))) {
        let mut rng = Rng::with_seed(seed);
        let names: Vec<_> = (0..30).map(|_| crate::dialects::arbitrary_name(&mut rng)).collect();
        let text = Machine::new(seed, names).text(dialect, 12_000);
        let text = match seed % 3 {
            0 => text,
            1 => ["\u{feff}$ cat trace\n".as_bytes(), &text].concat(),
            _ => damaged(&mut rng, text),
        };
        let file = file(&text);
        let serial = shown(SchedReader::open(&file).unwrap().events());
        for splits in [
            random_splits(&mut rng, text.len()),
            SchedReader::splits(&file, rng.u64(150..900)).unwrap(),
        ] {
            let items = text_in_splits(file.path(), &splits);
            items
                .iter()
                .zip(&serial)
                .for_each(|(item, serial)| assert_eq!(item, serial, "seed {seed}, {dialect:?}"));
            assert_eq!(items.len(), serial.len(), "seed {seed}, {dialect:?}");
        }
    }
}

#[test]
fn what_cannot_be_split_is_one_split() {
    let text = generate::sched::text(1, Dialect::Tracefs, 3000);
    let utf16 = format!("\u{feff}{}", str::from_utf8(&text).unwrap())
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (name, bytes) in crate::saved::wrappers(&text)
        .into_iter()
        .chain(cfg!(feature = "utf16").then_some(("UTF-16", utf16)))
    {
        let file = file(&bytes);
        assert_eq!(SchedReader::splits(&file, 100).unwrap().len() == 1, name != "atrace", "{name}");
        let splits = random_splits(&mut Rng::with_seed(1), bytes.len());
        assert_eq!(
            text_in_splits(file.path(), &splits),
            shown(SchedReader::open(&file).unwrap().events()),
            "{name}"
        );
    }
    assert_eq!(
        ClogReader::splits(crate::harness::path("clog/local-rank0.clog2"), 100).unwrap().len(),
        1
    );
}

#[test]
fn random_cuts_of_clog_give_the_serial_result() {
    let mut rng = Rng::with_seed(1);
    for sound in [
        generate::clog::clog1(1, 9000, 1024),
        generate::clog::clog2(1, 9000, 700),
        data("clog/local-rank1.clog2"),
    ] {
        let cuts = [1024, 2048, sound.len() - 1, sound.len() - 44, rng.usize(1024..sound.len())]
            .map(|cut| sound[..cut].to_vec());
        for bytes in cuts.into_iter().chain([damaged(&mut rng, sound.clone()), sound]) {
            let file = file(&bytes);
            let serial = shown(ClogReader::open(&file).unwrap().records());
            for splits in
                [random_splits(&mut rng, bytes.len()), ClogReader::splits(&file, 1000).unwrap()]
            {
                let records = splits
                    .iter()
                    .flat_map(|it| shown(ClogReader::open_split(&file, it).unwrap().records()));
                assert_eq!(records.collect::<Items>(), serial, "{splits:?}");
            }
        }
    }
}

#[cfg(feature = "rayon")]
#[test]
fn rayon_gives_the_serial_items_and_errors_in_order() {
    use rayon::prelude::*;
    fn plain<T>(item: tracenom::Result<T>) -> Result<T, String> {
        item.map_err(|error| error.to_string())
    }
    let mut rng = Rng::with_seed(1);
    let text = file(&damaged(&mut rng, generate::sched::text(1, Dialect::PerfStacks, 6_500_000)));
    let clog = file(&generate::clog::clog1(1, 4_400_000, 65536));
    for threads in [1, 3] {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let events: Vec<_> = SchedReader::par_events(&text).unwrap().map(plain).collect();
            assert!(events.into_iter().eq(SchedReader::open(&text).unwrap().events().map(plain)));
            let switches: Vec<_> = SchedReader::par_switches(&text).unwrap().map(plain).collect();
            assert!(
                switches.into_iter().eq(SchedReader::open(&text).unwrap().switches().map(plain))
            );
            let records: Vec<_> = ClogReader::par_records(&clog).unwrap().map(plain).collect();
            assert!(records.into_iter().eq(ClogReader::open(&clog).unwrap().records().map(plain)));
            let late = |it: &tracenom::Result<tracenom::sched::Event>| {
                it.as_ref().is_ok_and(|it| it.line > 20_000)
            };
            let first = SchedReader::par_events(&text).unwrap().find_first(late).map(plain);
            assert_eq!(first, SchedReader::open(&text).unwrap().events().find(late).map(plain));
        });
    }
}
