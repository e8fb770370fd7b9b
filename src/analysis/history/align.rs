//! Keeps a list of tracks parallel to a list in the latest snapshot.

use std::hash::Hash;

use foldhash::HashMap;

pub(super) trait Keyed {
    type Key: Clone + Eq + Hash;

    fn key(&self) -> &Self::Key;
    fn new(key: Self::Key) -> Self;
}

/// Afterwards `tracks` begins with one track for each key, in order. Tracks with no key follow
/// if a fault may be hiding them, and are otherwise removed and returned. While the keys stay
/// the same, nothing is hashed or allocated.
pub(super) fn align<T: Keyed>(
    tracks: &mut Vec<T>,
    keys: impl ExactSizeIterator<Item = T::Key> + Clone,
    keep_absent: bool,
) -> Vec<T> {
    let present = keys.len();
    if tracks.len() < present || !keys.clone().zip(&*tracks).all(|(key, t)| key == *t.key()) {
        let mut old: Vec<_> = tracks.drain(..).map(Some).collect();
        let places: HashMap<_, _> =
            old.iter().flatten().enumerate().map(|(at, t)| (t.key().clone(), at)).collect();
        tracks.extend(keys.map(|key| {
            places.get(&key).and_then(|&at| old[at].take()).unwrap_or_else(|| T::new(key))
        }));
        tracks.extend(old.into_iter().flatten());
    }
    if keep_absent { Vec::new() } else { tracks.split_off(present) }
}
