"""A substitute for Pulumi's SDK, which prints each resource for the suite's language host."""


def ResourceOptions(version):
    return None


def CustomResource(type_token, name, properties, options):
    print(type_token, name, properties["value"], sep="\t")
