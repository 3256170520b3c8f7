//! A small cache that forgets what was used longest ago.

/// At most `capacity` values, found by comparing keys.
pub(crate) struct Recent<K, V> {
    entries: Vec<(K, V)>,
    capacity: usize,
}

impl<K: PartialEq, V: Clone> Recent<K, V> {
    pub const fn new(capacity: usize) -> Self {
        Self { entries: Vec::new(), capacity }
    }

    pub fn get_or_make(&mut self, key: K, make: impl FnOnce() -> V) -> V {
        let entry = match self.entries.iter().rposition(|(known, _)| *known == key) {
            Some(at) => self.entries.remove(at),
            None => (key, make()),
        };
        if self.entries.len() == self.capacity {
            self.entries.remove(0);
        }
        let value = entry.1.clone();
        self.entries.push(entry);
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_value_used_longest_ago_is_made_again() {
        let mut cache = Recent::new(2);
        let made_at: Vec<usize> =
            "abacab".chars().enumerate().map(|(time, key)| cache.get_or_make(key, || time)).collect();
        assert_eq!(made_at, [0, 1, 0, 3, 0, 5]);
    }
}
