import pytest

from apim_tools import Catalog, SettingsError


@pytest.mark.parametrize(("query", "k", "cause"), [(None, 10, "a string"), (["a"], 10, "a string"), ("a", "3", "k is")])
def test_a_query_or_count_of_the_wrong_type_is_named(query, k, cause):
    with pytest.raises(SettingsError, match=cause):
        Catalog().search(query, k)
