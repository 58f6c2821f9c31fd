from apim_tools.base.errors import nearest


def test_the_nearest_of_very_many_names_is_found():
    names = [f"Service{number}_{verb}Orders" for number in range(2_000) for verb in ("list", "create", "delete")]
    assert nearest("service1234_lsitOrders", names)[0] == "Service1234_listOrders"
    assert nearest("weather", names) == nearest("", names) == []
