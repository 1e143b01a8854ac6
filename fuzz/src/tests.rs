use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

/// Runs `target` on each of its seeds, and then on seeds with parts of others spliced in.
fn check(name: &str, target: fn(&[u8])) {
    let folder = format!("{}/seeds/{name}", env!("CARGO_MANIFEST_DIR"));
    let files = std::fs::read_dir(folder).unwrap();
    let mut seeds = Vec::from_iter(files.map(|file| std::fs::read(file.unwrap().path()).unwrap()));
    seeds.sort();
    seeds.iter().for_each(|seed| target(seed));

    let part =
        (select(seeds.clone()), any::<Index>(), 0..12_usize).prop_map(|(seed, at, length)| {
            Vec::from_iter(seed[at.index(seed.len())..].iter().copied().take(length))
        });
    let splice = (any::<Index>(), 0..4_usize, prop_oneof![part, vec(any::<u8>(), 0..3)]);
    let inputs = (select(seeds), vec(splice, 1..4)).prop_map(|(mut input, splices)| {
        for (at, length, part) in splices {
            let at = at.index(input.len() + 1);
            input.splice(at..input.len().min(at + length), part);
        }
        input
    });
    let config = ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let holds = |input: Vec<u8>| {
        target(&input);
        Ok(())
    };
    TestRunner::new(config).run(&inputs, holds).unwrap();
}

#[test]
fn a_cty_value_that_passes_the_check_decodes_and_encodes_to_itself() {
    check("cty", super::cty);
}

#[test]
fn a_journal_that_can_be_read_can_be_written_and_read_again() {
    check("journal", super::journal);
}

#[test]
fn a_pattern_prints_as_itself_and_covers_all_that_it_includes() {
    check("patterns", super::patterns);
}

#[test]
fn a_plan_denies_every_write_and_suggests_one_valid_rule() {
    check("requests", super::requests);
}

#[test]
fn a_reference_prints_as_itself_and_keeps_its_urls_shape() {
    check("registry", super::registry);
}
