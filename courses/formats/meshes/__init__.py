"""Levels as triangles, from glTF, OBJ and STL files."""
