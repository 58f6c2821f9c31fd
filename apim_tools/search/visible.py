"""The part of an index that one user may see."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from typing import Generic

from apim_tools.search.service import S
from apim_tools.search.text import TextIndex, Vocabulary


class Visible(Generic[S]):
    """An index without the tools named in `hidden`. It serves many searches, so each part is worked out once."""

    def __init__(
        self, services: Mapping[str, Sequence[S]], numbers: Mapping[str, int], text: TextIndex, hidden: Set[str]
    ) -> None:
        self._all_services = services
        self._hidden = hidden
        self.left_out = {numbers[name] for name in hidden if name in numbers}
        self.vocabulary = Vocabulary(text, self.left_out)
        self._common: dict[str, set[str]] = {}

    @cached_property
    def services(self) -> Mapping[str, Sequence[S]]:
        """A service all of whose tools are hidden is not among them."""
        shown = {
            service: [function for function in functions if function.name not in self._hidden]
            for service, functions in self._all_services.items()
        }
        return {service: functions for service, functions in shown.items() if functions}

    def common_parameters(self, service: str) -> Set[str]:
        """The names of the parameters that most of a service's tools have, such as `pretty` or `api-version`."""
        if service not in self._common:
            functions = self.services[service]
            counts = Counter(parameter.name for function in functions for parameter in function.operation.parameters)
            self._common[service] = {name for name, count in counts.items() if count > max(1, len(functions) / 2)}
        return self._common[service]
