//! Which quota applies to a client, and which bucket it is counted in.

use std::fmt;

use foldhash::HashMap;

use crate::model::Name;
use crate::model::throttling::{Party, Quota, QuotaKind};

/// The clients that a broker counts together. A part that is absent does not divide them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bucket {
    /// `Default` is the client's own user, whose name is not known.
    pub user: Option<Party>,
    pub client_id: Option<Name>,
}

/// The configured quotas, arranged for look-up.
pub(super) struct Book<'a> {
    quotas: &'a [Quota],
    /// The quotas of named users, by their client id if they name one.
    of_users: HashMap<(QuotaKind, Option<Name>), Vec<&'a Quota>>,
}

impl Bucket {
    pub(super) fn new(user: Option<&Name>, client_id: Option<&Name>) -> Self {
        Self { user: user.cloned().map(Party::Named), client_id: client_id.cloned() }
    }

    pub(super) fn under(quota: &Quota, user: Option<&Name>, client_id: Option<&Name>) -> Self {
        Self {
            user: quota.user.as_ref().map(|_| user.cloned().map_or(Party::Default, Party::Named)),
            client_id: quota.client_id.as_ref().and(client_id.cloned()),
        }
    }

    pub fn user_name(&self) -> Option<&Name> {
        self.user.as_ref()?.name()
    }
}

/// Who shares it.
impl fmt::Display for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let user = self.user_name().map_or("its user".to_owned(), |name| format!("user {name}"));
        match (&self.user, &self.client_id) {
            (None, Some(id)) => write!(f, "all with id {id}"),
            (Some(_), Some(id)) => write!(f, "id {id} of {user}"),
            (_, None) => write!(f, "all of {user}"),
        }
    }
}

impl<'a> Book<'a> {
    pub fn new(quotas: &'a [Quota]) -> Self {
        let mut book = Self { quotas, of_users: HashMap::default() };
        for quota in book.of_named_users() {
            let client_id = quota.client_id.as_ref().and_then(Party::name).cloned();
            book.of_users.entry((quota.kind, client_id)).or_default().push(quota);
        }
        book
    }

    pub fn of_named_users(&self) -> impl Iterator<Item = &'a Quota> + use<'a> {
        self.quotas.iter().filter(|quota| matches!(quota.user, Some(Party::Named(_))))
    }

    /// The first of Kafka's eight levels that is set. With no `user`, it is the answer for any
    /// user without a quota of its own. With no `client_id`, only quotas on a whole user count.
    pub fn resolve(
        &self,
        kind: QuotaKind,
        user: Option<&Name>,
        client_id: Option<&Name>,
    ) -> Option<&'a Quota> {
        let (user, client_id) =
            (user.cloned().map(Party::Named), client_id.cloned().map(Party::Named));
        let default = Some(&Party::Default);
        let users = user.iter().map(Some).chain([default, None]);
        let clients = client_id.iter().flat_map(|id| [Some(id), default]).chain([None]);
        let mut levels = users.flat_map(|user| clients.clone().map(move |id| (kind, user, id)));
        let found = |key| self.quotas.binary_search_by(|quota| quota.key().cmp(&key)).ok();
        levels.find_map(found).map(|index| &self.quotas[index])
    }

    /// The quotas of named users that would apply to this client id, were it theirs.
    pub fn candidates(
        &self,
        kind: QuotaKind,
        client_id: Option<&Name>,
    ) -> impl Iterator<Item = &'a Quota> + Clone {
        let keys = client_id.cloned().map(Some).into_iter().chain([None]);
        keys.filter_map(move |id| self.of_users.get(&(kind, id))).flatten().copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_subset_of_the_eight_levels_resolves_to_its_first() {
        let (user, id) = (Name::from("u"), Name::from("c"));
        let named = |name: &Name| Some(Party::Named(name.clone()));
        let default = || Some(Party::Default);
        let levels = [
            (named(&user), named(&id), "id c of user u"),
            (named(&user), default(), "id c of user u"),
            (named(&user), None, "all of user u"),
            (default(), named(&id), "id c of user u"),
            (default(), default(), "id c of user u"),
            (default(), None, "all of user u"),
            (None, named(&id), "all with id c"),
            (None, default(), "all with id c"),
        ];
        for set in 1..256_u32 {
            let chosen = (0..).zip(levels.clone()).filter(|(level, _)| set >> level & 1 == 1);
            let quota = |(level, (user, client_id, _)): (u32, _)| Quota {
                kind: QuotaKind::Fetch,
                user,
                client_id,
                limit: level.into(),
            };
            let mut quotas: Vec<_> = chosen.map(quota).collect();
            quotas.sort_by(|a, b| a.key().cmp(&b.key()));
            let book = Book::new(&quotas);
            let level = |user| book.resolve(QuotaKind::Fetch, user, Some(&id)).map(|it| it.limit);

            let first = set.trailing_zeros();
            let found = book.resolve(QuotaKind::Fetch, Some(&user), Some(&id)).unwrap();
            assert_eq!(found.limit, f64::from(first));
            let bucket = Bucket::under(found, Some(&user), Some(&id));
            assert_eq!(bucket.to_string(), levels[first as usize].2);

            let of_others = (set > 7).then(|| f64::from((set & !7).trailing_zeros()));
            assert_eq!((level(None), level(Some(&"v".into()))), (of_others, of_others));
            let candidates = book.candidates(QuotaKind::Fetch, Some(&id)).count();
            assert_eq!(candidates as u32, (set & 7).count_ones());
            assert!(book.resolve(QuotaKind::Produce, Some(&user), Some(&id)).is_none());
        }
    }
}
