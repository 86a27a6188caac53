//! The log, through crashes and damage that the tests arrange.

use std::fs;
use std::path::Path;
use std::time::Duration;

use corollary_engine::{Log, LogError};

fn create(path: &Path) -> Log {
    Log::open_or_create(path, Duration::ZERO).unwrap()
}

/// sled's own threads can go on using its files after a log is dropped. They hold a lock until they are done.
fn wait_for_sled(path: &Path) {
    fs::File::open(path.join("log-1/db")).unwrap().lock().unwrap();
}

fn contents(path: &Path) -> Result<Vec<(u64, Vec<u8>)>, LogError> {
    let log = Log::open(path, Duration::ZERO)?.unwrap();
    let reader = log.reader()?;
    log.revisions().map(|revision| Ok((revision, reader.read(revision)?))).collect()
}

fn listing(path: &Path) -> Vec<(String, Vec<u8>)> {
    let files = fs::read_dir(path).unwrap().map(|file| file.unwrap().path());
    let mut listing: Vec<_> =
        files.map(|file| (file.display().to_string(), fs::read(file).unwrap_or_default())).collect();
    listing.sort();
    listing
}

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
    bytes
}

#[test]
fn entries_of_any_size_come_back_and_none_lands_in_a_file_that_sled_does_not_sync() {
    let folder = tempfile::tempdir().unwrap();
    let mut entries = [0, 1, 3998, 3999, 4000, 4001, 8000, 3_000_000].map(noise).to_vec();
    entries.push(noise(100).repeat(1000));
    create(folder.path()).append(&entries[..3]).unwrap();
    create(folder.path()).append(&entries[3..]).unwrap();
    assert!(contents(folder.path()).unwrap() == (1..).zip(entries).collect::<Vec<_>>());
    assert_eq!(listing(&folder.path().join("log-1/blobs")), []);
}

#[test]
fn only_creating_creates() {
    let folder = tempfile::tempdir().unwrap();
    assert!(Log::open(&folder.path().join("missing"), Duration::ZERO).unwrap().is_none());
    assert!(Log::open(folder.path(), Duration::ZERO).unwrap().is_none());
    assert_eq!(listing(folder.path()), []);
}

#[test]
fn a_foreign_folder_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("notes.txt"), "mine").unwrap();
    let before = listing(folder.path());
    for path in [folder.path(), &folder.path().join("notes.txt")] {
        assert!(matches!(Log::open_or_create(path, Duration::ZERO), Err(LogError::Foreign(_))));
    }
    assert_eq!(listing(folder.path()), before);
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    create(folder.path()).append(&["one"]).unwrap();
    wait_for_sled(folder.path());
    fs::write(folder.path().join("corollary-format"), "3\n").unwrap();
    let everything = || [listing(folder.path()), listing(&folder.path().join("log-1"))];
    let before = everything();
    assert!(matches!(Log::open_or_create(folder.path(), Duration::ZERO), Err(LogError::NewerFormat { found: 3, .. })));
    assert!(everything() == before);
}

#[test]
fn a_second_opener_waits_or_is_told() {
    let folder = tempfile::tempdir().unwrap();
    let first = create(folder.path());
    assert!(matches!(Log::open(folder.path(), Duration::ZERO), Err(LogError::Busy(_))));
    std::thread::scope(|scope| {
        let second = scope.spawn(|| Log::open(folder.path(), Duration::MAX));
        drop(first);
        assert!(second.join().unwrap().unwrap().is_some());
    });
}

#[test]
fn half_an_entry_and_half_a_snapshot_are_cleared_away() {
    let folder = tempfile::tempdir().unwrap();
    create(folder.path()).append(&["one"]).unwrap();
    wait_for_sled(folder.path());
    let db = sled::open(folder.path().join("log-1")).unwrap();
    db.insert([0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0], noise(4000)).unwrap();
    db.flush().unwrap();
    drop(db);
    wait_for_sled(folder.path());
    fs::write(folder.path().join("log-1/snap.00000000FFFFFFFF.generating"), "half").unwrap();

    create(folder.path()).append(&["two"]).unwrap();
    assert_eq!(contents(folder.path()).unwrap(), [(1, b"one".into()), (2, b"two".into())]);
}

#[test]
fn damage_is_reported_and_never_shortens_the_log() {
    for damaged in 0..3 {
        let folder = tempfile::tempdir().unwrap();
        let entries = [100, 101, 102].map(noise);
        let mut log = create(folder.path());
        entries.iter().for_each(|entry| log.append(&[entry]).unwrap());
        drop(log);
        wait_for_sled(folder.path());
        let file = folder.path().join("log-1/db");
        let mut bytes = fs::read(&file).unwrap();
        let at = bytes.windows(entries[damaged].len()).rposition(|window| window == entries[damaged]).unwrap();
        bytes[at] ^= 1;
        fs::write(file, bytes).unwrap();
        for _ in 0..2 {
            assert!(matches!(contents(folder.path()), Err(LogError::Damaged { .. })), "entry {damaged}");
        }
    }
}

#[test]
fn a_lost_part_of_the_folder_is_damage() {
    for lost in ["head", "log-1"] {
        let folder = tempfile::tempdir().unwrap();
        create(folder.path()).append(&["one"]).unwrap();
        wait_for_sled(folder.path());
        fs::rename(folder.path().join(lost), folder.path().join("elsewhere")).unwrap();
        assert!(matches!(contents(folder.path()), Err(LogError::Damaged { .. })), "{lost}");
    }
}

#[test]
fn a_rewrite_replaces_everything_or_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut log = create(folder.path());
    log.append(&["one", "two", "three"]).unwrap();
    assert!(log.rewrite(2, [Ok(b"lost".into()), Err(LogError::Busy("".into()))]).is_err());
    assert_eq!(log.reader().unwrap().read(1).unwrap(), b"one");

    log.rewrite::<LogError>(2, [Ok(b"one and two".into()), Ok(b"three".into())]).unwrap();
    log.append(&["four"]).unwrap();
    drop(log);
    assert_eq!(
        contents(folder.path()).unwrap(),
        [(2, b"one and two".into()), (3, b"three".into()), (4, b"four".into())]
    );
}
