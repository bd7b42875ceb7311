"""What all routes share: access, limits, problems, paging and the OpenAPI document."""
