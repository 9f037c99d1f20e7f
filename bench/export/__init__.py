"""How closely exported C follows the library, on folders of tables."""
