idf_component_register(SRCS infer.c)
