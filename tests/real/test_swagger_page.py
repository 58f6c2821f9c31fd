from apim_tools import Bearer, FunctionGenerator, Router


def test_giteas_swagger_page_gives_the_same_tools_as_its_description(gitea):
    generator = FunctionGenerator(f"{gitea.url}/api/swagger")
    catalog = generator.generate()
    assert catalog.paths() == FunctionGenerator(gitea.description_url).generate().paths()
    assert generator.generate().paths() == catalog.paths()
    assert Router(default=Bearer(gitea.token)).call(catalog["userGetCurrent"], {}).data["login"] == gitea.user
