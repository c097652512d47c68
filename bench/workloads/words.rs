// Counts made-up words on two threads, with formatting, sorting and panics that are caught.
use std::collections::BTreeMap;
use std::{panic, thread};

fn count_words(seed: u64) -> (String, u32, usize) {
    let mut counts = BTreeMap::new();
    let mut state = seed;
    for _ in 0..2_000_000 {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        *counts.entry(format!("w{:x}", state >> 48)).or_insert(0u32) += 1;
    }
    let mut ranked: Vec<_> = counts.into_iter().collect();
    ranked.sort_by(|a, b| b.1.cmp(&a.1));
    let panics = (0..1000).filter(|i| panic::catch_unwind(|| ranked[i * 100].1).is_err()).count();
    (ranked[0].0.clone(), ranked[0].1, panics)
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    let workers: Vec<_> = (1..=2).map(|seed| thread::spawn(move || count_words(seed))).collect();
    for worker in workers {
        println!("{:?}", worker.join().unwrap());
    }
}
