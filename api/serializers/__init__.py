"""Request and response serializers, one module per group of resources."""
