cmake_minimum_required(VERSION 3.25)
project(forecast_routes LANGUAGES CXX)

find_package(forepanel REQUIRED)
add_executable(forecast_routes forecast_routes.cpp)
target_link_libraries(forecast_routes PRIVATE forepanel::forepanel)
