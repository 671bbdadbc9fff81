# List this before any `mmaction::` base: reading those needs the package's workarounds, and
# `custom_imports` comes too late. An import statement would make this file a lazy config.
__import__('mmaff_ext')

custom_imports = dict(imports=['mmaff_ext'])
runner_type = 'MMAFFRunner'
