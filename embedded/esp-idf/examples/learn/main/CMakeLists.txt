idf_component_register(SRCS learn.cpp PRIV_REQUIRES moonlet nvs_flash)
