import pytest

from apim_tools import FunctionGenerator, SourceError

FILES = [
    (
        '<?xml version="1.0"?>\n<!-- é --><w:definitions xmlns:w="http://schemas.xmlsoap.org/wsdl/"/>',
        "WSDL.*SOAP-to-REST",
    ),
    ('<description xmlns="http://www.w3.org/ns/wsdl"/>', "WSDL"),
    ('<edmx:Edmx Version="4.0"/>', "OData.*odata-openapi"),
    ('{"$Version": "4.0", "$EntityContainer": "Shop"}', "OData"),
    ("#%RAML 1.0\ntitle: Shop\ntypes: !include types.raml\n", "RAML.*oas-raml-converter"),
    ('{"info": {"schema": "https://schema.getpostman.com/json/collection/v2.1.0/"}}', "Postman.*postman-to-openapi"),
    ('{"collection": {"info": {"_postman_id": "1"}}}', "Postman"),
    ('{"_type": "export", "__export_format": 4}', "Insomnia.*inso export spec"),
    ("type: collection.insomnia.rest/5.0\nname: Shop\n", "Insomnia"),
    ('{"kind": "discovery#restDescription"}', "Google.*google-discovery-to-swagger"),
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("content", "said"), FILES)
def test_another_format_is_named_with_a_converter(tmp_path, content, said, encoding):
    (tmp_path / "api").write_text(content, encoding)
    with pytest.raises(SourceError, match=said):
        FunctionGenerator(tmp_path / "api").generate()
