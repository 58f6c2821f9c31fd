"""Reads a reply as one page of a list.

`scheme` reads what the description says about paging, and `items` and `signals` read a reply. From those, `next_page`
works out the `position` of the next page, and `page` puts it all together. `call/paging.py` asks for one page after
another, `repeats` lets each record through once, and `ending` decides from the evidence of all the pages whether the
list is whole.
"""
